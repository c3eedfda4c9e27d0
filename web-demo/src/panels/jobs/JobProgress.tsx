import type { Job } from '../../client/index.ts';
import { framesPerSec } from '../../state/jobs/jobs.ts';
import { formatCount, formatDuration, formatRate } from '../../ui/format.ts';
import { ProgressBar } from '../../ui/ProgressBar.tsx';
import './jobs.css';

const STATE_NAMES: Record<Job['state'], string> = {
  queued: 'Queued',
  running: 'Running',
  paused: 'Paused',
  done: 'Done',
  failed: 'Failed',
  cancelled: 'Cancelled',
};

export function JobState({ job }: { job: Job }) {
  return <span class={`tag ${job.state}`}>{STATE_NAMES[job.state]}</span>;
}

export function JobProgress({ job }: { job: Job }) {
  const { done, total } = job;
  const speed = framesPerSec(job);
  return (
    <div class={`job-progress ${job.state}`}>
      <ProgressBar label="Frames done" done={done} total={total} />
      <div class="job-figures row wrap muted numeric">
        <span>{`${done.toLocaleString()} of ${formatCount(total, 'frame')}`}</span>
        {speed && <span>{`${formatRate(speed)} · ${formatDuration(Math.ceil((total - done) / speed))} left`}</span>}
      </div>
    </div>
  );
}
