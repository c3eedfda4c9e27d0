import { beforeEach, expect, test } from 'vitest';
import type { FrameRange, FrameResult } from '../src/client/index.ts';
import { ResultWindows, WINDOW_FRAMES } from '../src/state/review/resultWindows.ts';

const HOUR_FRAMES = 108_000;
let fetches: { range: FrameRange; resolve: (results: FrameResult[]) => void; reject: (error: Error) => void }[];
let windows: ResultWindows;

/** `time` tells versions of a frame's result apart. */
const result = (frame: number, time = 0): FrameResult => ({ frame, time, objects: [] });
const settle = () => new Promise(setImmediate);

async function answer(...results: FrameResult[]): Promise<FrameRange | undefined> {
  const fetch = fetches.shift();
  fetch?.resolve(results);
  await settle();
  return fetch?.range;
}

async function answerAll(): Promise<void> {
  while (await answer());
}

beforeEach(() => {
  fetches = [];
  const fetch = (range: FrameRange) =>
    new Promise<FrameResult[]>((resolve, reject) => fetches.push({ range, resolve, reject }));
  windows = new ResultWindows(fetch, HOUR_FRAMES - 1);
  windows.follow(0);
});

test('a scrub across an hour fetches only where it ends, and forgets where it began', async () => {
  await answer(result(0));
  for (let frame = 0; frame < HOUR_FRAMES; frame += 7) windows.follow(frame);
  await answer();
  expect((await answer())?.last).toBe(HOUR_FRAMES - 1);
  await answer();
  expect(fetches).toEqual([]);
  expect(windows.at(0)).toBeUndefined();
});

test('a result that arrives during a fetch is kept', async () => {
  windows.put(result(1));
  await answer(result(0));
  expect([windows.at(0), windows.at(1)]).toEqual([result(0), result(1)]);
});

test('an edit during a fetch brings another, and the old results show meanwhile', async () => {
  windows.invalidate({ first: 3, last: 3 });
  await answer(result(3, 1));
  expect(windows.at(3)?.time).toBe(1);
  await answer(result(3, 2));
  expect(windows.at(3)?.time).toBe(2);
});

test('an edit fetches only the windows that it touches', async () => {
  await answerAll();
  windows.invalidate({ first: WINDOW_FRAMES, last: 9 * WINDOW_FRAMES });
  expect((await answer())?.first).toBe(WINDOW_FRAMES);
  expect(fetches).toEqual([]);
});

test('a failure is shown, and waits to be retried', async () => {
  fetches.shift()?.reject(new Error('No server.'));
  await settle();
  expect([windows.failure.value, fetches]).toEqual(['No server.', []]);
  windows.invalidate();
  await answerAll();
  expect(windows.failure.value).toBeUndefined();
});
