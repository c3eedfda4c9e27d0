import type { Track } from '../../client/index.ts';

/** How many frames have more than one of these tracks. */
export function countSharedFrames(tracks: readonly Pick<Track, 'spans'>[]): number {
  const spans = tracks.flatMap(({ spans }) => spans).sort(([a], [b]) => a - b);
  let [shared, lastCovered, lastCounted] = [0, -1, -1];
  for (const [first, last] of spans) {
    const overlapEnd = Math.min(last, lastCovered);
    shared += Math.max(0, overlapEnd - Math.max(first - 1, lastCounted));
    lastCounted = Math.max(lastCounted, overlapEnd);
    lastCovered = Math.max(lastCovered, last);
  }
  return shared;
}
