import { currentJobOf, jobs } from '../../state/jobs/jobs.ts';
import { hasEnded } from '../../state/jobs/queue.ts';
import type { Review } from '../../state/review/review.ts';
import { Callout, DismissibleCallout, Failure } from '../../ui/Callout.tsx';
import { JobControls } from '../jobs/JobControls.tsx';
import { JobProgress, JobState } from '../jobs/JobProgress.tsx';
import { JOB_KIND_NAMES } from '../jobs/kinds.ts';
import { IncompleteNotice } from './IncompleteNotice.tsx';

function LayerJob({ review }: { review: Review }) {
  const layer = review.layer.value;
  const job = layer && (currentJobOf(layer.id) ?? jobs.value?.findLast((job) => job.layer === layer.id));
  if (!job) return null;
  const name = JOB_KIND_NAMES[job.kind];
  if (job.state === 'failed') return <Failure message={`${name} failed. ${job.error?.message ?? ''}`} />;
  if (hasEnded(job)) return null;
  return (
    <div role="group" aria-label={name}>
      <div class="row">
        <strong>{name}</strong>
        <JobState job={job} />
        <span class="grow" />
        <JobControls job={job} run={(work) => void review.attempt(work)} />
      </div>
      <JobProgress job={job} />
    </div>
  );
}

export function ReviewNotices({ review }: { review: Review }) {
  const [layer, view] = [review.layer.value, review.view.value];
  const sources = [review.layers, review.annotations, review.history, view?.results, view?.tracks, view?.counts];
  const loadFailure = sources.map((source) => source?.failure.value).find(Boolean);
  return (
    <>
      {layer?.stale && (
        <Callout tone="warning">
          This layer is stale: its source file has changed or gone. It is not drawn and cannot be edited.
        </Callout>
      )}
      <Failure message={loadFailure} onRetry={() => review.refresh()} />
      <DismissibleCallout tone="error" message={review.editFailure} />
      <LayerJob review={review} />
      {layer && <IncompleteNotice key={layer.id} layer={layer} onContinued={review.layers.refresh} />}
    </>
  );
}
