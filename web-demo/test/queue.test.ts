import { expect, test } from 'vitest';
import type { Job } from '../src/client/index.ts';
import { Pace } from '../src/state/jobs/pace.ts';
import { applied, moveBy } from '../src/state/jobs/queue.ts';

function job(id: string, position: number, fields: Partial<Job> = {}): Job {
  return {
    id,
    position,
    settings: null,
    kind: 'analysis',
    media: 'm',
    state: 'queued',
    done: 0,
    total: 9,
    created_at: '',
    ...fields,
  };
}

const [running, b, rendition, c, d] = [
  job('a', 1, { state: 'running' }),
  job('b', 2),
  job('r', 3, { kind: 'rendition' }),
  job('c', 4, { state: 'paused' }),
  job('d', 5),
];
const JOBS = [running, b, rendition, c, d];
const ENVELOPE = { topic: 'jobs', seq: 1 };
const idsOf = (jobs: Job[]) => jobs.map(({ id }) => id).join('');

test('events add, move, advance and clear jobs', () => {
  expect(idsOf(applied(JOBS, { ...ENVELOPE, ...job('', 6), type: 'changed', job: 'e' }))).toBe('abrcde');
  expect(idsOf(applied(JOBS, { ...ENVELOPE, ...job('', 0), type: 'changed', job: 'd' }))).toBe('dabrc');
  expect(applied(JOBS, { ...ENVELOPE, type: 'progress', job: 'a', done: 4, total: 9 })[0]).toEqual({
    ...running,
    done: 4,
  });
  expect(idsOf(applied(JOBS, { ...ENVELOPE, type: 'cleared', jobs: ['b', 'd'] }))).toBe('arc');
});

test('a job moves only among the waiting jobs of its kind', () => {
  expect(moveBy(-1, b, JOBS)).toBeUndefined();
  expect(moveBy(-1, c, JOBS)).toEqual({ job: 'c', before: 'b' });
  expect(moveBy(1, b, JOBS)).toEqual({ job: 'b', before: 'd' });
  expect(moveBy(1, c, JOBS)).toEqual({ job: 'c', before: undefined });
  expect(moveBy(1, d, JOBS)).toBeUndefined();
  expect(moveBy(1, running, JOBS)).toBeUndefined();
});

test('the pace is unknown at first, and forgets a slow start', () => {
  const pace = new Pace();
  pace.note(0, 0);
  pace.note(50, 100);
  expect(pace.framesPerSec).toBeUndefined();
  for (let secs = 0; secs <= 20; secs++) pace.note(100 + 30 * secs, 60_000 + 1000 * secs);
  expect(pace.framesPerSec).toBe(30);
});
