import type { Media } from '../../client/index.ts';
import { jobs } from '../../state/jobs/jobs.ts';
import { refreshMedia } from '../../state/library/library.ts';
import { http, isViewOnly } from '../../state/server/server.ts';
import { Callout, Failure } from '../../ui/Callout.tsx';
import { ProgressBar } from '../../ui/ProgressBar.tsx';
import { useAction } from '../../ui/useAction.ts';

/** How the copy that browsers can play is coming along. */
export function RenditionStatus({ media }: { media: Media }) {
  const job = jobs.value?.find(({ id }) => id === media.rendition_job);
  const { failure, run } = useAction();
  if (jobs.value && (!job || job.state === 'failed' || job.state === 'cancelled')) {
    const retry = () => run(() => http.retryRendition(media.id).then(() => refreshMedia(media.id)));
    return (
      <Failure
        message={`No playable copy was made. ${failure ?? job?.error?.message ?? ''}`}
        onRetry={isViewOnly.value ? undefined : retry}
      />
    );
  }
  return (
    <Callout tone="info">
      <p>Making a copy that browsers can play. You can already step, scrub and click.</p>
      <ProgressBar label="Playable copy" done={job?.done ?? 0} total={job?.total ?? 0} />
    </Callout>
  );
}
