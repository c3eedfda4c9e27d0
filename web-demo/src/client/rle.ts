import type { Rle } from './wire.ts';

const FIRST_CHARACTER = 48;
const CONTINUES = 0x20;
const NEGATIVE = 0x10;
const DIGIT = 0x1f;

/** Run lengths down the columns, alternating between background and object, background first. */
export function decodeRuns(counts: string): number[] {
  const runs: number[] = [];
  let position = 0;
  while (position < counts.length) {
    let value = 0;
    // Multiplying, because shifts would overflow 32 bits on the largest pictures.
    let weight = 1;
    let group: number;
    do {
      group = counts.charCodeAt(position++) - FIRST_CHARACTER;
      value += (group & DIGIT) * weight;
      weight *= DIGIT + 1;
    } while (group & CONTINUES);
    if (group & NEGATIVE) value -= weight;
    // From the fourth on, a run is stored as its difference from the last of its kind.
    runs.push(runs.length > 2 ? value + (runs.at(-2) ?? 0) : value);
  }
  return runs;
}

/** Visits each vertical stretch of the object, without building a bitmap. */
export function forEachColumnSpan(rle: Rle, visit: (x: number, y: number, lengthPx: number) => void): void {
  const [height] = rle.size;
  let end = 0;
  decodeRuns(rle.counts).forEach((run, index) => {
    let start = end;
    end += run;
    while (index % 2 === 1 && start < end) {
      const y = start % height;
      const lengthPx = Math.min(end - start, height - y);
      visit((start - y) / height, y, lengthPx);
      start += lengthPx;
    }
  });
}
