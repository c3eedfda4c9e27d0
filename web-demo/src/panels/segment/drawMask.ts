import { forEachColumnSpan, type Mask, type Rle } from '../../client/index.ts';

export interface MaskStyle {
  fill: string;
  outline: string;
  dashed?: boolean;
}

const OUTLINE_WIDTH_PX = 1.5;
const DASH_PX = 5;

function outlineOf(mask: Mask): Path2D {
  const path = new Path2D();
  for (const ring of mask.polygons.flatMap(({ outer, holes }) => [outer, ...holes])) {
    const [startX = 0, startY = 0] = ring;
    path.moveTo(startX, startY);
    for (let index = 2; index < ring.length; index += 2) path.lineTo(ring[index] ?? 0, ring[index + 1] ?? 0);
    path.closePath();
  }
  return path;
}

/** Fills a mask over the whole canvas. Whole device pixels draw fifty times faster than one smoothed path. */
export function fillMask(context: CanvasRenderingContext2D, rle: Rle): void {
  const [height, width] = rle.size;
  const across = context.canvas.width / width;
  const down = context.canvas.height / height;
  context.save();
  context.resetTransform();
  forEachColumnSpan(rle, (x, y, lengthPx) => {
    const left = Math.round(x * across);
    const right = Math.round((x + 1) * across);
    const top = Math.round(y * down);
    if (right > left) context.fillRect(left, top, right - left, Math.round((y + lengthPx) * down) - top);
  });
  context.restore();
}

/** Draws over the whole canvas: the exact pixels as a tint, and the polygons as its outline. */
export function drawMask(context: CanvasRenderingContext2D, mask: Mask, style: MaskStyle): void {
  const [height, width] = mask.rle.size;
  const scale = context.canvas.width / width;
  const cssPixel = devicePixelRatio / scale;

  context.save();
  context.scale(scale, context.canvas.height / height);
  context.fillStyle = style.fill;
  fillMask(context, mask.rle);
  context.strokeStyle = style.outline;
  context.lineWidth = OUTLINE_WIDTH_PX * cssPixel;
  context.lineJoin = 'round';
  if (style.dashed) context.setLineDash([DASH_PX * cssPixel]);
  context.stroke(outlineOf(mask));
  context.restore();
}
