import { expect, test } from 'vitest';
import type { Box, TrackedObject } from '../src/client/index.ts';
import { dragged, gripAt, objectAt } from '../src/panels/review/boxGeometry.ts';

const PICTURE = { width: 100, height: 80 };
const BOX: Box = [20, 20, 60, 50];

test('a box is held by its corners, its sides or its middle, even when small', () => {
  expect(gripAt(BOX, { x: 18, y: 52 }, 4)).toEqual({ across: -1, down: 1 });
  expect(gripAt(BOX, { x: 59, y: 35 }, 4)).toEqual({ across: 1, down: 0 });
  expect(gripAt([0, 0, 4, 4], { x: 2, y: 2 }, 4)).toEqual({ across: 0, down: 0 });
  expect(gripAt(BOX, { x: 70, y: 35 }, 4)).toBeUndefined();
});

test('a moved box keeps its size at the edge of the picture', () => {
  expect(dragged(BOX, { across: 0, down: 0 }, { x: 500, y: -500 }, PICTURE)).toEqual([60, 0, 100, 30]);
});

test('a side dragged past its opposite swaps with it', () => {
  expect(dragged(BOX, { across: -1, down: 0 }, { x: 50, y: 9 }, PICTURE)).toEqual([60, 20, 70, 50]);
});

test('a click picks the smallest box under it', () => {
  const boxes: Box[] = [[0, 0, 100, 80], BOX];
  const objects = boxes.map((box, track): TrackedObject => ({ track, box, label: 'cat', score: 1, source: 'model' }));
  expect(objectAt(objects, { x: 30, y: 30 })?.track).toBe(1);
  expect(objectAt(objects, { x: 5, y: 5 })?.track).toBe(0);
});
