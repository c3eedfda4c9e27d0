import type { Layer } from '../../client/index.ts';

/** Its work was cancelled or failed part-way, and no job is going on with it. */
export function isStopped({ incomplete }: Layer): boolean {
  return incomplete !== undefined && !incomplete.active;
}

/** The layer that the user most likely wants, of a list that has the oldest first. */
export function defaultLayer(layers: readonly Layer[]): Layer | undefined {
  const fresh = layers.filter(({ stale }) => !stale);
  const hasCorrectedOne = fresh.some((layer) => layer.edited && !isStopped(layer));
  // Edits to a stopped layer are worth more than a model's output, but not more than edits to a whole one.
  const isWanted = (layer: Layer) => !isStopped(layer) || (layer.edited && !hasCorrectedOne);
  return fresh.findLast(isWanted) ?? fresh.at(-1) ?? layers.at(-1);
}
