import { JobCard } from '../panels/jobs/JobCard.tsx';
import { LIBRARY_HREF } from '../state/browser/route.ts';
import { jobs, unfinishedJobs } from '../state/jobs/jobs.ts';
import { hasEnded } from '../state/jobs/queue.ts';
import { isViewOnly, socket } from '../state/server/server.ts';
import { Failure } from '../ui/Callout.tsx';
import { GrowingList } from '../ui/GrowingList.tsx';
import { useAction } from '../ui/useAction.ts';

const RECENT_ENDED_JOBS = 2;

export function JobsPage() {
  const { failure, run } = useAction();
  const queue = unfinishedJobs.value.toSorted((a, b) => Number(b.state === 'running') - Number(a.state === 'running'));
  const ended = jobs.value?.filter(hasEnded).reverse() ?? [];
  return (
    <main class="page jobs-page stack">
      <h1>Jobs</h1>
      {jobs.value && queue.length === 0 && (
        <p class="idle-queue muted">
          Nothing is queued.{' '}
          {!isViewOnly.value && (
            <>
              Choose a video in the <a href={LIBRARY_HREF}>library</a> and press Analyze.
            </>
          )}
        </p>
      )}
      <ul class="stack" aria-label="Queue" hidden={queue.length === 0}>
        {queue.map((job) => (
          <JobCard key={job.id} job={job} isRecent />
        ))}
      </ul>
      {ended.length > 0 && (
        <section class="stack">
          <div class="row">
            <h2 class="grow">Finished</h2>
            {!isViewOnly.value && (
              <button
                type="button"
                title="Results are kept"
                onClick={() => run(() => socket.request('jobs.clear', {}))}
              >
                Clear finished
              </button>
            )}
          </div>
          <Failure message={failure} />
          <GrowingList class="stack" label="Finished" items={ended}>
            {(job, rank) => <JobCard key={job.id} job={job} isRecent={rank < RECENT_ENDED_JOBS} />}
          </GrowingList>
        </section>
      )}
    </main>
  );
}
