/** The pointer on the picture. Positions are in display pixels. */
import type { Box, Media, Position } from '../../client/index.ts';
import type { Playhead } from './playhead.ts';

export const DRAG_THRESHOLD_CSS_PX = 6;

export type PictureSize = Pick<Media, 'width' | 'height'>;

const boundsOf = (event: Event) => (event.currentTarget as Element).getBoundingClientRect();

export const distance = (a: Position, b: Position) => Math.hypot(a.x - b.x, a.y - b.y);

export function inside({ width, height }: PictureSize, x: number, y: number): Position {
  return { x: Math.max(0, Math.min(width, x)), y: Math.max(0, Math.min(height, y)) };
}

export function positionOf(event: PointerEvent, picture: PictureSize): Position {
  const { left, top, width, height } = boundsOf(event);
  const [across, down] = [(event.clientX - left) / width, (event.clientY - top) / height];
  return inside(picture, across * picture.width, down * picture.height);
}

export function pixelsPerCssPx(event: Event, picture: PictureSize): number {
  return picture.width / boundsOf(event).width;
}

export function boxBetween(a: Position, b: Position): Box {
  return [Math.min(a.x, b.x), Math.min(a.y, b.y), Math.max(a.x, b.x), Math.max(a.y, b.y)];
}

export function hasArea([x0, y0, x1, y1]: Box): boolean {
  return x1 - x0 >= 1 && y1 - y0 >= 1;
}

/** Whether the event starts a press, which its element then follows wherever it goes. */
export function capturePress(event: PointerEvent): boolean {
  if (event.button !== 0 || !event.isPrimary) return false;
  (event.currentTarget as Element).setPointerCapture(event.pointerId);
  return true;
}

/** Starts a press, and gives its frame. A press on a moving picture only pauses it. */
export function pressedFrame(event: PointerEvent, playhead: Playhead): number | null {
  if (!capturePress(event)) return null;
  const frame = playhead.restingFrame.value;
  if (frame === null) playhead.pause();
  return frame;
}
