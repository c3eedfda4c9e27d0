import type { FrameRange } from '../../client/index.ts';

/** Lays a range of frames across a width. Each frame takes an equal slice. */
export class FrameAxis {
  readonly pxPerFrame: number;

  constructor(
    readonly range: FrameRange,
    readonly widthPx: number,
  ) {
    this.pxPerFrame = widthPx / frameCount(range);
  }

  /** Where the frame's slice begins. */
  xOf(frame: number): number {
    return (frame - this.range.first) * this.pxPerFrame;
  }

  frameAt(x: number): number {
    const { first, last } = this.range;
    return Math.max(first, Math.min(last, first + Math.floor(x / this.pxPerFrame)));
  }

  /** The part of a span that is in view, never thinner than a pixel. */
  extentOf(first: number, last: number): { x: number; width: number } | undefined {
    if (last < this.range.first || first > this.range.last) return undefined;
    const x = Math.max(0, this.xOf(first));
    return { x, width: Math.max(1, Math.min(this.widthPx, this.xOf(last + 1)) - x) };
  }
}

export function frameCount({ first, last }: FrameRange): number {
  return last - first + 1;
}
