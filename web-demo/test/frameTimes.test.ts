import { expect, test } from 'vitest';
import { FrameTimes } from '../src/client/index.ts';

const FILM_FRAME_SECS = 1001 / 24000;
const irregular = new FrameTimes([10, 10.02, 10.5, 10.54], 0.6);

test.each([1e3, 1e6])('finds every frame of an hour of film from times rounded to 1/%d s', (perSecond) => {
  const timesSecs = Array.from({ length: 86_400 }, (_, frame) => frame * FILM_FRAME_SECS);
  const film = new FrameTimes(timesSecs, timesSecs.length * FILM_FRAME_SECS);
  for (const round of [Math.floor, Math.ceil]) {
    const wrong = timesSecs.filter((secs, frame) => film.frameAt(round(secs * perSecond) / perSecond) !== frame);
    expect(wrong).toEqual([]);
  }
});

test('takes the nearest frame at an irregular rate, and the ends beyond them', () => {
  expect([0, 10.019, 10.021, 10.499, 10.54, 99].map((secs) => irregular.frameAt(secs))).toEqual([0, 1, 1, 2, 3, 3]);
});

test('seeks into the middle of a frame, the last one included', () => {
  expect(irregular.middleSecs(1)).toBeCloseTo(10.26, 9);
  expect(irregular.middleSecs(3)).toBeCloseTo(10.57, 9);
});

test('counts elapsed time from a late first frame', () => {
  expect(irregular.elapsedSecs(2)).toBeCloseTo(0.5, 9);
});

test('treats a photo as one frame', () => {
  const photo = new FrameTimes([0], 0);
  expect([photo.frameAt(5), photo.clamp(-1), photo.clamp(1)]).toEqual([0, 0, 0]);
});

test('the bounds of a range fall between frames, and are open at the ends of the clip', () => {
  const late = new FrameTimes([10, 11, 13, 14], 5);
  expect(late.boundsSecs(1, 2)).toEqual({ start: 10.5, end: 13.5 });
  expect(late.boundsSecs(0, 3)).toEqual({});
});
