/** Maps between frame numbers and `<video>` time, through the server's timestamps. */
export class FrameTimes {
  readonly lastFrame: number;
  private readonly startSecs: number;

  constructor(
    private readonly timesSecs: readonly number[],
    readonly durationSecs: number,
  ) {
    this.lastFrame = timesSecs.length - 1;
    this.startSecs = timesSecs[0] ?? 0;
  }

  /**
   * The frame that a `mediaTime` names. Browsers round it to micro- or milliseconds in either
   * direction, so this is the nearest frame, not the last one that has begun.
   */
  frameAt(mediaTimeSecs: number): number {
    let low = 0;
    let high = this.lastFrame;
    while (low < high) {
      const frame = (low + high) >>> 1;
      if (mediaTimeSecs < this.middleSecs(frame)) high = frame;
      else low = frame + 1;
    }
    return low;
  }

  /** Where to seek: a seek to a frame's own timestamp can show the frame before. */
  middleSecs(frame: number): number {
    return (this.timeSecs(frame) + this.timeSecs(frame + 1)) / 2;
  }

  /** Counted from the first frame, as people expect, even in a clip that starts late. */
  elapsedSecs(frame: number): number {
    return this.timeSecs(frame) - this.startSecs;
  }

  /** The frame nearest to a time counted from the first frame. */
  frameAfter(elapsedSecs: number): number {
    return this.frameAt(this.startSecs + elapsedSecs);
  }

  /** `start` and `end` for a range of frames. They fall between frames, where rounding cannot matter. */
  boundsSecs(first: number, last: number): { start?: number; end?: number } {
    return {
      start: first > 0 ? this.middleSecs(first - 1) : undefined,
      end: last < this.lastFrame ? this.middleSecs(last) : undefined,
    };
  }

  clamp(frame: number): number {
    return Math.max(0, Math.min(this.lastFrame, frame));
  }

  private timeSecs(frame: number): number {
    return this.timesSecs[frame] ?? this.startSecs + this.durationSecs;
  }
}
