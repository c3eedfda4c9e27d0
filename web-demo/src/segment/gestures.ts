import { computed, signal } from '@preact/signals';
import type { Box, Media, Position } from '../client/index.ts';
import type { Playhead } from '../player/playhead.ts';
import {
  boxBetween,
  distance,
  DRAG_THRESHOLD_CSS_PX,
  hasArea,
  inside,
  pixelsPerCssPx,
  positionOf,
  pressedFrame,
} from '../player/pointer.ts';
import type { Segmenter } from './segmenter.ts';

const POINT_REACH_CSS_PX = 12;
const CROSSHAIR_STEP_CSS_PX = 12;
// By position on the keyboard, whatever its layout. The arrows belong to the playhead.
const CROSSHAIR_KEYS: Record<string, [number, number]> = { KeyW: [0, -1], KeyA: [-1, 0], KeyS: [0, 1], KeyD: [1, 0] };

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
      const frame = pressedFrame(event, this.playhead);
      if (frame !== null) this.press = { at: positionOf(event, this.media), frame };
    },
    onPointerMove: (event: PointerEvent) => {
      const to = positionOf(event, this.media);
      const from = this.press?.at;
      this.crosshair.value = undefined;
      if (!from) {
        this.pointer.value = to;
      } else if (
        this.draggedBox.value ||
        distance(from, to) > DRAG_THRESHOLD_CSS_PX * pixelsPerCssPx(event, this.media)
      ) {
        this.draggedBox.value = boxBetween(from, to);
      }
    },
    onPointerUp: (event: PointerEvent) => {
      const [press, box] = [this.press, this.draggedBox.value];
      this.cancel();
      if (press?.frame !== this.playhead.restingFrame.value) return;
      if (!box) this.click(press.at, event);
      else if (hasArea(box)) this.segmenter.amend({ box });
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
      const step = CROSSHAIR_STEP_CSS_PX * pixelsPerCssPx(event, this.media);
      this.crosshair.value = inside(this.media, at.x + direction[0] * step, at.y + direction[1] * step);
    },
  };

  private click(at: Position, event: PointerEvent | KeyboardEvent): void {
    const { segmenter } = this;
    const label = event.altKey ? 0 : segmenter.clickLabel.value;
    const reach = POINT_REACH_CSS_PX * pixelsPerCssPx(event, this.media);
    const touched = segmenter.prompt.points?.findLast((point) => distance(point, at) <= reach);
    if (touched && label === 0) segmenter.removePoint(touched);
    else segmenter.addPoint({ ...at, label });
  }

  private cancel(): void {
    this.press = undefined;
    this.pointer.value = undefined;
    this.draggedBox.value = undefined;
  }
}
