import type { Playhead } from '../../state/player/playhead.ts';
import { distance, type PictureSize, pixelsPerCssPx, pressedFrame } from '../../state/player/pointer.ts';
import type { Segmenter } from '../../state/workspace/segmenter.ts';
import type { PromptTarget } from './gestures.ts';

const POINT_REACH_CSS_PX = 12;

/** Gives gestures to the segmenter, if they start and end on the same resting frame. */
export function segmentTarget(picture: PictureSize, playhead: Playhead, segmenter: Segmenter): PromptTarget {
  let frame: number | null = null;
  return {
    startPress: (event) => (frame = pressedFrame(event, playhead)) !== null,
    isPressStale: () => frame !== playhead.restingFrame.value,
    click: (at, event) => {
      const label = event.altKey ? 0 : segmenter.clickLabel.value;
      const reach = POINT_REACH_CSS_PX * pixelsPerCssPx(event, picture);
      const touched = segmenter.prompt.points?.findLast((point) => distance(point, at) <= reach);
      if (touched && label === 0) segmenter.removePoint(touched);
      else segmenter.addPoint({ ...at, label });
    },
    drawBox: (box) => segmenter.amend({ box }),
  };
}
