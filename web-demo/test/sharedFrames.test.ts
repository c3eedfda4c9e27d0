import { expect, test } from 'vitest';
import type { FrameSpan } from '../src/client/index.ts';
import { countSharedFrames } from '../src/panels/tracks/sharedFrames.ts';

const FRAMES = 5;

const framesOf = (bits: number) => [...Array(FRAMES).keys()].filter((frame) => bits & (1 << frame));

function spansOf(frames: number[]): FrameSpan[] {
  const lasts = frames.filter((frame) => !frames.includes(frame + 1));
  return frames.filter((frame) => !frames.includes(frame - 1)).map((first, index) => [first, lasts[index] ?? first]);
}

test('every three tracks over five frames share as many frames as a count by frame gives', () => {
  const all = [...Array(1 << FRAMES).keys()];
  const triples = all.flatMap((a) => all.flatMap((b) => all.map((c) => [a, b, c] as const)));
  const wrong = triples.filter(([a, b, c]) => {
    const tracks = [a, b, c].map((bits) => ({ spans: spansOf(framesOf(bits)) }));
    return countSharedFrames(tracks) !== framesOf((a & b) | (a & c) | (b & c)).length;
  });
  expect(wrong).toEqual([]);
});
