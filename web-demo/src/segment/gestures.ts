import { computed, signal } from '@preact/signals';
import type { Box, Media, Position } from '../client/index.ts';
import type { Playhead } from '../player/playhead.ts';
import type { Segmenter } from './segmenter.ts';

const DRAG_THRESHOLD_CSS_PX = 6;
const POINT_REACH_CSS_PX = 12;
const CROSSHAIR_STEP_CSS_PX = 12;
// By position on the keyboard, whatever its layout. The arrows belong to the playhead.
const CROSSHAIR_KEYS: Record<string, [number, number]> = { KeyW: [0, -1], KeyA: [-1, 0], KeyS: [0, 1], KeyD: [1, 0] };

const distance = (a: Position, b: Position) => Math.hypot(a.x - b.x, a.y - b.y);
const boundsOf = (event: Event) => (event.currentTarget as Element).getBoundingClientRect();

/** Turns the pointer and keys on the picture into prompts. Positions are in display pixels. */
export class Gestures {
  readonly draggedBox = signal<Box | undefined>(undefined);
  readonly crosshair = signal<Position | undefined>(undefined);
  private readonly pointer = signal<Position | undefined>(undefined);
  private press: { at: Position; frame: number } | undefined;

  /** Where to preview a mask: only ahead of a frame's first prompt. */
  readonly previewTarget = computed(() =>
    this.segmenter.visible.value || this.draggedBox.value ? undefined : (this.crosshair.value ?? this.pointer.value),
  );

  constructor(
    private readonly media: Media,
    private readonly playhead: Playhead,
    private readonly segmenter: Segmenter,
  ) {}

  readonly handlers = {
    onPointerDown: (event: PointerEvent) => {
      if (event.button !== 0 || !event.isPrimary) return;
      const frame = this.playhead.restingFrame.value;
      if (frame === null) return this.playhead.pause();
      (event.currentTarget as Element).setPointerCapture(event.pointerId);
      this.press = { at: this.positionOf(event), frame };
    },
    onPointerMove: (event: PointerEvent) => {
      const to = this.positionOf(event);
      const from = this.press?.at;
      this.crosshair.value = undefined;
      if (!from) {
        this.pointer.value = to;
      } else if (this.draggedBox.value || distance(from, to) > DRAG_THRESHOLD_CSS_PX * this.pixelsPerCssPx(event)) {
        const { min, max } = Math;
        this.draggedBox.value = [min(from.x, to.x), min(from.y, to.y), max(from.x, to.x), max(from.y, to.y)];
      }
    },
    onPointerUp: (event: PointerEvent) => {
      const [press, box] = [this.press, this.draggedBox.value];
      this.cancel();
      if (press?.frame !== this.playhead.restingFrame.value) return;
      if (!box) this.click(press.at, event);
      else if (box[2] - box[0] >= 1 && box[3] - box[1] >= 1) this.segmenter.amend({ box });
    },
    onPointerCancel: () => this.cancel(),
    onPointerLeave: () => (this.pointer.value = undefined),
    onBlur: () => (this.crosshair.value = undefined),
    onKeyDown: (event: KeyboardEvent) => {
      const direction = CROSSHAIR_KEYS[event.code];
      const at = this.crosshair.value ?? { x: this.media.width / 2, y: this.media.height / 2 };
      if (event.key === 'Escape') this.cancel();
      if (event.key === 'Enter') this.click(at, event);
      if (!direction || event.ctrlKey || event.metaKey || event.altKey) return;
      const step = CROSSHAIR_STEP_CSS_PX * this.pixelsPerCssPx(event);
      this.crosshair.value = this.inside(at.x + direction[0] * step, at.y + direction[1] * step);
    },
  };

  private click(at: Position, event: PointerEvent | KeyboardEvent): void {
    const { segmenter } = this;
    const label = event.altKey ? 0 : segmenter.clickLabel.value;
    const reach = POINT_REACH_CSS_PX * this.pixelsPerCssPx(event);
    const touched = segmenter.prompt.points?.findLast((point) => distance(point, at) <= reach);
    if (touched && label === 0) segmenter.removePoint(touched);
    else segmenter.addPoint({ ...at, label });
  }

  private cancel(): void {
    this.press = undefined;
    this.pointer.value = undefined;
    this.draggedBox.value = undefined;
  }

  private positionOf(event: PointerEvent): Position {
    const { left, top, width, height } = boundsOf(event);
    const [across, down] = [(event.clientX - left) / width, (event.clientY - top) / height];
    return this.inside(across * this.media.width, down * this.media.height);
  }

  private inside(x: number, y: number): Position {
    return { x: Math.max(0, Math.min(this.media.width, x)), y: Math.max(0, Math.min(this.media.height, y)) };
  }

  private pixelsPerCssPx(event: Event): number {
    return this.media.width / boundsOf(event).width;
  }
}
