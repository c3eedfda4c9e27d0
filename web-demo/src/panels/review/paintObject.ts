import type { Box, TrackedObject } from '../../client/index.ts';
import type { Size } from '../../ui/Canvas.tsx';
import { fillMask } from '../segment/drawMask.ts';

const CAPTION_HEIGHT_PX = 18;
const CAPTION_PADDING_PX = 5;
const LONGEST_CAPTION_PX = 240;
const HANDLE_PX = 7;
export const MASK_OPACITY = 0.45;
const NARROWEST_WITH_SCORES_PX = 480;

interface Look {
  caption: string;
  colour: string;
  isSelected?: boolean;
  canvas: Size;
  /** CSS pixels to a display pixel. */
  scale: number;
}

/** Adds a model's score to the title, where there is room. */
export function scoredCaption(title: string, { source, score }: TrackedObject, canvas: Size): string {
  return source === 'human' || canvas.width < NARROWEST_WITH_SCORES_PX ? title : `${title} · ${score.toFixed(2)}`;
}

function paintCaption(context: CanvasRenderingContext2D, [x0, y0]: Box, { caption, canvas }: Look): void {
  const textPx = Math.min(LONGEST_CAPTION_PX, context.measureText(caption).width);
  const widthPx = textPx + 2 * CAPTION_PADDING_PX;
  const x = Math.max(0, Math.min(x0 - 1, canvas.width - widthPx));
  const y = y0 >= CAPTION_HEIGHT_PX ? y0 - CAPTION_HEIGHT_PX : y0;
  context.fillRect(x, y, widthPx, CAPTION_HEIGHT_PX);
  context.fillStyle = 'black';
  context.fillText(caption, x + CAPTION_PADDING_PX, y + CAPTION_HEIGHT_PX / 2 + 1, textPx);
}

function paintHandles(context: CanvasRenderingContext2D, [x0, y0, x1, y1]: Box): void {
  context.fillStyle = 'white';
  for (const x of [x0, x1]) {
    for (const y of [y0, y1]) context.fillRect(x - HANDLE_PX / 2, y - HANDLE_PX / 2, HANDLE_PX, HANDLE_PX);
  }
}

export function paintObject(
  context: CanvasRenderingContext2D,
  object: Pick<TrackedObject, 'box' | 'rle'>,
  look: Look,
): void {
  const box = object.box.map((coordinate) => coordinate * look.scale) as Box;
  const [x0, y0, x1, y1] = box;
  context.fillStyle = look.colour;
  if (object.rle) {
    context.save();
    context.globalAlpha = MASK_OPACITY;
    fillMask(context, object.rle);
    context.restore();
  }
  context.strokeStyle = look.isSelected ? 'white' : context.fillStyle;
  context.lineWidth = object.rle ? 1 : 2;
  context.strokeRect(x0, y0, x1 - x0, y1 - y0);
  paintCaption(context, box, look);
  if (look.isSelected && !object.rle) paintHandles(context, box);
}
