import { expect, test } from 'vitest';
import type { Box } from '../src/client/index.ts';
import { StagedObjects } from '../src/state/workspace/stagedObjects.ts';

function boxOn(frame: number, sidePx: number) {
  const box: Box = [0, 0, sidePx, sidePx];
  return { prompt: { frame, box }, look: { box } };
}

test('an object keeps one prompt a frame, in frame order, and leaves the others alone', () => {
  const staged = new StagedObjects();
  staged.add('ball', boxOn(9, 1));
  staged.add('ball', boxOn(9, 2));
  for (const prompt of [boxOn(3, 3), boxOn(9, 4)]) {
    for (const first of staged.all.value.slice(0, 1)) staged.setPrompt(first, prompt);
  }
  expect(staged.all.value.map(({ prompts }) => prompts)).toEqual([[boxOn(3, 3), boxOn(9, 4)], [boxOn(9, 2)]]);
});

test('an object added while others are being sent stays', () => {
  const staged = new StagedObjects();
  staged.add('sent', boxOn(0, 1));
  const sent = staged.all.value;
  staged.add('late', boxOn(0, 1));
  staged.remove(...sent);
  expect(staged.all.value).toMatchObject([{ label: 'late' }]);
});
