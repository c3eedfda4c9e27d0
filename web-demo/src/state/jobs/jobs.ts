import { computed, signal } from '@preact/signals';
import type { Job, QueueEvent } from '../../client/index.ts';
import { Remote } from '../server/remote.ts';
import { http, socket } from '../server/server.ts';
import { Pace } from './pace.ts';
import { applied, hasEnded } from './queue.ts';

/** In the order in which they run; undefined until loaded. */
export const jobs = signal<Job[] | undefined>(undefined);
export const unfinishedJobs = computed(() => jobs.value?.filter((job) => !hasEnded(job)) ?? []);

const paces = new Map<string, Pace>();
/** What arrived during a fetch of the list, which may or may not include it. */
let eventsDuringFetch: QueueEvent[] | undefined;

const catchUp = new Remote(async () => {
  const events: QueueEvent[] = (eventsDuringFetch = []);
  const listed = await http.listJobs().finally(() => (eventsDuringFetch = undefined));
  jobs.value = events.reduce(applied, listed);
});

/** Corrections can queue behind one another in a layer. */
export function currentJobOf(layer: string): Job | undefined {
  const ofLayer = unfinishedJobs.value.filter((job) => job.layer === layer);
  return ofLayer.find(({ state }) => state === 'running') ?? ofLayer[0];
}

export function framesPerSec(job: Job): number | undefined {
  return paces.get(job.id)?.framesPerSec;
}

function notePace(event: QueueEvent): void {
  if (event.type === 'progress') {
    const pace = paces.get(event.job) ?? new Pace();
    pace.note(event.done, performance.now());
    paces.set(event.job, pace);
  } else if (event.type === 'snapshot') {
    paces.clear();
  } else if (event.type !== 'cleared' && event.state !== 'running') {
    paces.delete(event.job);
  }
}

export function watchJobs(): void {
  socket.subscribe('jobs', {
    onEvent: (event) => {
      if (event.type === 'lagged') return void catchUp.refresh();
      eventsDuringFetch?.push(event);
      notePace(event);
      jobs.value = applied(jobs.value ?? [], event);
    },
  });
}
