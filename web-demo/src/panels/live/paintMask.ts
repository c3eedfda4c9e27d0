import { forEachColumnSpan, type Position, type Rle } from '../../client/index.ts';
import { MASK_OPACITY } from '../review/paintObject.ts';

const OPAQUE = 0xffffffff;

/** A live mask is drawn at every refresh of the display. Filling a ragged one's path that often stalls the page. */
const images = new WeakMap<Rle, OffscreenCanvas>();

function imageOf(rle: Rle, colour: string): OffscreenCanvas {
  const [height, width] = rle.size;
  const data = new ImageData(width, height);
  const pixels = new Uint32Array(data.data.buffer);
  forEachColumnSpan(rle, (x, top, lengthPx) => {
    for (let y = top; y < top + lengthPx; y++) pixels[y * width + x] = OPAQUE;
  });
  const image = new OffscreenCanvas(width, height);
  const context = image.getContext('2d');
  if (context) {
    context.putImageData(data, 0, 0);
    context.globalCompositeOperation = 'source-in';
    context.globalAlpha = MASK_OPACITY;
    context.fillStyle = colour;
    context.fillRect(0, 0, width, height);
  }
  return image;
}

/** `shift` is in the mask's pixels, and `scale` turns those into the context's. */
export function paintMask(
  context: CanvasRenderingContext2D,
  rle: Rle,
  { colour, shift, scale }: { colour: string; shift: Position; scale: number },
): void {
  const image = images.get(rle) ?? imageOf(rle, colour);
  images.set(rle, image);
  context.drawImage(image, shift.x * scale, shift.y * scale, image.width * scale, image.height * scale);
}
