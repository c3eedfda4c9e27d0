import { expect, test } from 'vitest';
import type { Layer } from '../src/client/index.ts';
import { defaultLayer } from '../src/state/review/defaultLayer.ts';

function layerOf(words: string): Layer {
  const incomplete = /stopped|running/.test(words)
    ? { done: 1, total: 2, active: words.includes('running') }
    : undefined;
  return { stale: words.includes('stale'), edited: words.includes('edited'), incomplete } as Layer;
}

test.each([
  [['whole', 'whole'], 1],
  [['whole', 'stale'], 0],
  [['whole', 'stopped'], 0],
  [['edited', 'running'], 1],
  [['stopped edited', 'stopped'], 0],
  [['whole', 'stopped edited'], 1],
  [['edited', 'stopped edited'], 0],
  [['stopped', 'stopped', 'stale'], 1],
  [['stale', 'stale'], 1],
])('of %j, layer %i opens', (descriptions, index) => {
  const layers = descriptions.map(layerOf);
  expect(defaultLayer(layers)).toBe(layers[index]);
});
