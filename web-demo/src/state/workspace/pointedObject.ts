import type { Box, Rle, TrackedObject } from '../../client/index.ts';
import { trackTitle } from '../review/layerView.ts';
import type { Workspace } from './workspace.ts';

export interface PointedObject {
  title: string;
  /** A mask where there is one, or else a box. */
  shape: { frame: number; box?: Box; rle?: Rle };
  /** Absent for a clicked mask. */
  stored?: TrackedObject;
}

/** The object that the user means on the resting frame: the clicked mask, or else the selected track's. */
export function pointedObject({ playhead, segmenter, review }: Workspace): PointedObject | undefined {
  const frame = playhead.restingFrame.value;
  if (frame === null) return undefined;
  if (segmenter.visible.value) {
    const mask = segmenter.settledMask.value;
    return mask && { title: 'The clicked mask', shape: { frame, rle: mask.rle } };
  }
  const view = review.view.value;
  const stored = view?.selectedObject.value;
  if (!view || !stored) return undefined;
  const { rle, box } = stored;
  return { title: trackTitle(view.selected.value ?? stored), shape: { frame, ...(rle ? { rle } : { box }) }, stored };
}
