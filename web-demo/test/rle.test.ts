import { expect, test } from 'vitest';
import { decodeRuns, forEachColumnSpan, type Rle } from '../src/client/index.ts';

// The strings were encoded by pycocotools.
test.each([
  ['empty', '4', [4]],
  ['full', '04', [0, 4]],
  ['negative difference', '1233N', [1, 2, 3, 5, 1]],
  ['8K', 'PX[Rc0hm2XY1dRM\\m2lk4TWca<', [20_000_000, 3000, 1320, 12, 4308, 5000, 13_163_960]],
])('decodes runs: %s', (_, counts, runs) => {
  expect(decodeRuns(counts)).toEqual(runs);
});

test('splits a run where it wraps into the next column', () => {
  const rle: Rle = { size: [4, 3], counts: '1233N' };
  const spans: number[][] = [];
  forEachColumnSpan(rle, (...span) => spans.push(span));
  expect(spans).toEqual([
    [0, 1, 2],
    [1, 2, 2],
    [2, 0, 3],
  ]);
});
