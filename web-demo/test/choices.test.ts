import { expect, test } from 'vitest';
import type { Detector, Preset } from '../src/client/index.ts';
import { choicesOf, overridesOf } from '../src/panels/analyze/choices.ts';

const DETECTORS: Detector[] = [
  { name: 'detr', kind: 'detr', labels: ['cat', 'dog'], threshold: 0.8, default: true, uploaded: false },
  { name: 'pets', kind: 'yolo', labels: ['cat', 'fish'], threshold: 0.25, default: false, uploaded: true },
];
const FAST: Preset = { name: 'fast', builtin: true, short_side: 360, threshold: 0.8 };

test('the threshold follows the detector, unless the preset or the user has set one', () => {
  expect(choicesOf(FAST, { model: 'pets' }, DETECTORS).threshold).toBe(0.25);
  expect(choicesOf({ ...FAST, threshold: 0.6 }, { model: 'pets' }, DETECTORS).threshold).toBe(0.6);
  expect(choicesOf(FAST, { model: 'pets', threshold: 0.8 }, DETECTORS).threshold).toBe(0.8);
});

test('a preset whose detector is deleted takes the threshold of the one chosen instead', () => {
  const orphan = { ...FAST, model: 'gone', threshold: undefined };
  expect(choicesOf(orphan, { model: 'pets' }, DETECTORS).threshold).toBe(0.25);
});

test('only the labels that the detector has are kept', () => {
  const preset = { ...FAST, labels: ['cat', 'dog'] };
  expect(choicesOf(preset, { model: 'pets' }, DETECTORS).labels).toEqual(['cat']);
  expect(choicesOf(preset, { model: 'owner/unlisted' }, DETECTORS).labels).toEqual(['cat', 'dog']);
});

test("an edited job keeps its own detector, and follows the preset's otherwise", () => {
  const overridesWith = (name: string, threshold: number) => {
    const model = { name, revision: null, precision: 'f32' };
    return overridesOf(
      { preset: 'fast', model, threshold, stride: 2, short_side: 360, first: 0, last: 9 },
      FAST,
      DETECTORS,
    );
  };
  expect(overridesWith('pets', 0.25)).toEqual({ model: 'pets', stride: 2 });
  expect(overridesWith('detr', 0.8)).toEqual({ stride: 2 });
});
