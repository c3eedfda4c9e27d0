import { computed, signal } from '@preact/signals';
import type { Box, Position } from '../../client/index.ts';
import {
  boxBetween,
  distance,
  DRAG_THRESHOLD_CSS_PX,
  hasArea,
  inside,
  type PictureSize,
  pixelsPerCssPx,
  positionOf,
} from '../../state/player/pointer.ts';

const CROSSHAIR_STEP_CSS_PX = 12;
// By position on the keyboard, whatever its layout. The arrows belong to the playhead.
const CROSSHAIR_KEYS: Record<string, [number, number]> = { KeyW: [0, -1], KeyA: [-1, 0], KeyS: [0, 1], KeyD: [1, 0] };

export interface PromptTarget {
  /** Whether to follow this press. */
  startPress(event: PointerEvent): boolean;
  /** Whether the picture has changed under the press. */
  isPressStale?(): boolean;
  click(at: Position, event: PointerEvent | KeyboardEvent): void;
  drawBox(box: Box): void;
}

/** Turns the pointer and keys on the picture into prompts. Positions are in display pixels. */
export class Gestures {
  readonly draggedBox = signal<Box | undefined>(undefined);
  readonly crosshair = signal<Position | undefined>(undefined);
  private readonly pointer = signal<Position | undefined>(undefined);
  private pressedAt: Position | undefined;

  /** Where a click would land. */
  readonly aim = computed(() => (this.draggedBox.value ? undefined : (this.crosshair.value ?? this.pointer.value)));

  constructor(
    private readonly picture: PictureSize,
    private readonly target: PromptTarget,
  ) {}

  readonly handlers = {
    onPointerDown: (event: PointerEvent) => {
      if (this.target.startPress(event)) this.pressedAt = positionOf(event, this.picture);
    },
    onPointerMove: (event: PointerEvent) => {
      const to = positionOf(event, this.picture);
      const from = this.pressedAt;
      this.crosshair.value = undefined;
      if (!from) {
        this.pointer.value = to;
      } else if (
        this.draggedBox.value ||
        distance(from, to) > DRAG_THRESHOLD_CSS_PX * pixelsPerCssPx(event, this.picture)
      ) {
        this.draggedBox.value = boxBetween(from, to);
      }
    },
    onPointerUp: (event: PointerEvent) => {
      const [at, box] = [this.pressedAt, this.draggedBox.value];
      this.cancel();
      if (!at || this.target.isPressStale?.()) return;
      if (!box) this.target.click(at, event);
      else if (hasArea(box)) this.target.drawBox(box);
    },
    onPointerCancel: () => this.cancel(),
    onPointerLeave: () => (this.pointer.value = undefined),
    onBlur: () => (this.crosshair.value = undefined),
    onKeyDown: (event: KeyboardEvent) => {
      const direction = CROSSHAIR_KEYS[event.code];
      const at = this.crosshair.value ?? { x: this.picture.width / 2, y: this.picture.height / 2 };
      if (event.key === 'Escape') this.cancel();
      if (event.key === 'Enter') this.target.click(at, event);
      if (!direction || event.ctrlKey || event.metaKey || event.altKey) return;
      const step = CROSSHAIR_STEP_CSS_PX * pixelsPerCssPx(event, this.picture);
      this.crosshair.value = inside(this.picture, at.x + direction[0] * step, at.y + direction[1] * step);
    },
  };

  private cancel(): void {
    this.pressedAt = undefined;
    this.pointer.value = undefined;
    this.draggedBox.value = undefined;
  }
}
