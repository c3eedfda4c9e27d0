import { pointedObject } from '../../state/workspace/pointedObject.ts';
import type { StagedPrompt } from '../../state/workspace/stagedObjects.ts';
import type { Workspace } from '../../state/workspace/workspace.ts';

export interface PointedPrompt extends StagedPrompt {
  title: string;
  /** Of the track that it comes from, if any. */
  label?: string;
}

/**
 * What a new object would start from. A clicked mask goes as its pixels, not its points, so that
 * the candidate that the user chose is the one that is tracked.
 */
export function pointedPrompt(workspace: Workspace): PointedPrompt | undefined {
  const object = pointedObject(workspace);
  if (!object) return undefined;
  const { title, shape, stored } = object;
  const look = stored ?? workspace.segmenter.settledMask.value;
  const isTracked = stored && workspace.review.view.value?.promptedRanks.value.has(stored.track);
  return look && !isTracked
    ? { title, label: stored?.label, prompt: shape, look: { box: look.box, rle: look.rle } }
    : undefined;
}
