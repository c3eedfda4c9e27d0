import { type ReadonlySignal, signal } from '@preact/signals';
import type { Box, Position } from '../../client/index.ts';
import type { Playhead } from '../../state/player/playhead.ts';
import * as pointer from '../../state/player/pointer.ts';
import type { Review } from '../../state/review/review.ts';
import { cursorOf, dragged, type Grip, gripAt, objectAt } from './boxGeometry.ts';

const EDGE_REACH_CSS_PX = 8;

interface Hold {
  box: Box;
  grip: Grip;
}

/** A click selects a box. A drag moves or resizes the selected one, and elsewhere draws a new one. */
export class BoxGestures {
  readonly draggedBox = signal<Box | undefined>(undefined);
  readonly cursor = signal('crosshair');
  private press: { at: Position; frame: number; hold?: Hold } | undefined;

  constructor(
    private readonly picture: pointer.PictureSize,
    private readonly playhead: Playhead,
    private readonly review: Review,
    private readonly canEdit: ReadonlySignal<boolean>,
  ) {}

  readonly handlers = {
    onPointerDown: (event: PointerEvent) => {
      const frame = pointer.pressedFrame(event, this.playhead);
      if (frame !== null) this.press = { at: pointer.positionOf(event, this.picture), frame, hold: this.holdAt(event) };
    },
    onPointerMove: (event: PointerEvent) => {
      if (!this.canEdit.value) this.cursor.value = 'default';
      else if (this.press) this.drag(this.press, event);
      else this.hover(event);
    },
    onPointerUp: () => this.release(),
    onPointerCancel: () => this.cancel(),
  };

  private hover(event: PointerEvent): void {
    const hold = this.holdAt(event);
    this.cursor.value = hold ? cursorOf(hold.grip) : 'crosshair';
  }

  private drag({ at: from, hold }: { at: Position; hold?: Hold }, event: PointerEvent): void {
    const { picture, draggedBox } = this;
    const to = pointer.positionOf(event, picture);
    const thresholdPx = pointer.DRAG_THRESHOLD_CSS_PX * pointer.pixelsPerCssPx(event, picture);
    if (!draggedBox.value && pointer.distance(from, to) <= thresholdPx) return;
    draggedBox.value = hold
      ? dragged(hold.box, hold.grip, { x: to.x - from.x, y: to.y - from.y }, picture)
      : pointer.boxBetween(from, to);
  }

  private release(): void {
    const { press, review } = this;
    const [box, view] = [this.draggedBox.value, review.view.value];
    this.cancel();
    if (press?.frame !== this.playhead.restingFrame.value) return;
    if (!box) return view?.select(objectAt(view.shownObjects.value, press.at)?.track);
    if (!pointer.hasArea(box)) return;
    if (press.hold) void review.moveSelectedObject(box);
    else review.draft.value = { frame: press.frame, box };
  }

  private cancel(): void {
    this.press = undefined;
    this.draggedBox.value = undefined;
  }

  /** A mask's box follows from its pixels, and cannot be held. */
  private holdAt(event: PointerEvent): Hold | undefined {
    const object = this.review.view.value?.selectedObject.value;
    if (!object || object.rle) return undefined;
    const reachPx = EDGE_REACH_CSS_PX * pointer.pixelsPerCssPx(event, this.picture);
    const grip = gripAt(object.box, pointer.positionOf(event, this.picture), reachPx);
    return grip && { box: object.box, grip };
  }
}
