import type { Workspace } from '../../state/workspace/workspace.ts';
import { formatCount } from '../../ui/format.ts';
import { MediaProblems } from '../library/MediaProblems.tsx';
import { ReviewNotices } from '../review/ReviewNotices.tsx';
import { RenditionStatus } from './RenditionStatus.tsx';

const NOTICES_ID = 'notices';

/** On a phone the notices lie below the timeline, out of sight. */
export function WarningsButton({ media }: Workspace) {
  const count = media.warnings.length + Number(media.missing);
  if (count === 0) return null;
  return (
    <button type="button" class="warnings-button" onClick={() => document.getElementById(NOTICES_ID)?.scrollIntoView()}>
      {`See ${formatCount(count, 'warning')} about this file`}
    </button>
  );
}

export function MediaNotices({ media, review }: Workspace) {
  return (
    <section id={NOTICES_ID} class="notices stack" aria-label="Notices">
      <MediaProblems media={media} />
      {media.kind === 'video' && !media.playable && !media.missing && <RenditionStatus media={media} />}
      <ReviewNotices review={review} />
    </section>
  );
}
