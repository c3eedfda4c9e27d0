import type { PictureSize } from '../player/pointer.ts';

/** A source's picture, ready to draw. */
export interface Shot extends PictureSize {
  image: CanvasImageSource;
  /** On the source's clock, as results are. */
  timeSecs: number;
  /** On `performance.now()`'s clock. */
  shownAtMs: number;
}
