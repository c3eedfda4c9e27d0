import { computed, signal } from '@preact/signals';
import type { FrameRange } from '../../client/index.ts';
import { frameCount } from './frameAxis.ts';
import type { Playhead } from './playhead.ts';

const FEWEST_FRAMES = 30;
const STEP_FACTOR = 2;
/** How much of a new page lies before the playhead. */
const LEAD_IN = 0.1;

/** The frames that the timeline's lanes show. */
export class Zoom {
  readonly range;
  readonly canZoomIn = computed(() => frameCount(this.range.value) > FEWEST_FRAMES);
  readonly canZoomOut = computed(() => frameCount(this.range.value) <= this.playhead.times.lastFrame);

  constructor(private readonly playhead: Playhead) {
    this.range = signal<FrameRange>({ first: 0, last: playhead.times.lastFrame });
  }

  in(): void {
    this.scale(1 / STEP_FACTOR);
  }

  out(): void {
    this.scale(STEP_FACTOR);
  }

  /** Turns the page when a frame is out of view. */
  reveal(frame: number): void {
    const range = this.range.peek();
    if (frame < range.first || frame > range.last) this.show(frame - LEAD_IN * frameCount(range), frameCount(range));
  }

  /** The playhead keeps its place on screen. */
  private scale(factor: number): void {
    const [range, frame] = [this.range.value, this.playhead.wantedFrame.value];
    const frames = Math.max(FEWEST_FRAMES, Math.ceil(frameCount(range) * factor));
    this.show(frame - Math.floor(((frame - range.first) * frames) / frameCount(range)), frames);
  }

  private show(wantedFirst: number, frames: number): void {
    const { times } = this.playhead;
    const first = Math.max(0, Math.min(Math.round(wantedFirst), times.lastFrame + 1 - frames));
    this.range.value = { first, last: times.clamp(first + frames - 1) };
  }
}
