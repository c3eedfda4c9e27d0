import type { Job, QueueEvent } from '../../client/index.ts';

export function hasEnded({ state }: Job): boolean {
  return state === 'done' || state === 'failed' || state === 'cancelled';
}

/** The jobs after an event, in the order in which they run. */
export function applied(jobs: readonly Job[], event: QueueEvent): Job[] {
  switch (event.type) {
    case 'snapshot':
      return event.jobs;
    case 'cleared':
      return jobs.filter(({ id }) => !event.jobs.includes(id));
    case 'progress':
      return jobs.map((job) => (job.id === event.job ? { ...job, done: event.done, total: event.total } : job));
    default: {
      const others = jobs.filter(({ id }) => id !== event.job);
      return [...others, { ...event, id: event.job }].sort((a, b) => a.position - b.position);
    }
  }
}

/** The `job.move` that swaps a waiting job with its neighbour; undefined if it has none there. */
export function moveBy(step: 1 | -1, job: Job, jobs: readonly Job[]): { job: string; before?: string } | undefined {
  // Each kind has a queue of its own.
  const waiting = jobs.filter(({ kind, state }) => kind === job.kind && (state === 'queued' || state === 'paused'));
  const index = waiting.findIndex(({ id }) => id === job.id);
  if (index < 0 || !waiting[index + step]) return undefined;
  return { job: job.id, before: waiting[step > 0 ? index + 2 : index - 1]?.id };
}
