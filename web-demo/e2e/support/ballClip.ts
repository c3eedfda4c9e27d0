import type { Locator } from '@playwright/test';
import type { Box } from '../../src/client/index.ts';
import { ffmpeg, H264, loopedPhoto } from './ffmpeg.ts';

const [WIDTH_PX, HEIGHT_PX] = [640, 400];
const RADIUS_PX = 50;
const CENTRE_Y_PX = 130;
const SPEED_PX_PER_FRAME = 10;
export const FRAMES_PER_SECOND = 25;
export const FRAMES = 50;

/** An orange ball crosses a photo, so a mask made on the wrong frame lands in the wrong place. */
export function drawBallClip(path: string): Promise<void> {
  const size = 2 * RADIUS_PX;
  const disc = `geq=r=255:g=110:b=0:a='255*lte(hypot(X-${RADIUS_PX},Y-${RADIUS_PX}),${RADIUS_PX})'`;
  const filters = [
    `color=size=${size}x${size}:rate=${FRAMES_PER_SECOND},format=rgba,${disc}[ball]`,
    `[0]scale=${WIDTH_PX}:${HEIGHT_PX},setsar=1[photo]`,
    `[photo][ball]overlay=x=t*${SPEED_PX_PER_FRAME * FRAMES_PER_SECOND}:y=${CENTRE_Y_PX - RADIUS_PX}`,
  ];
  const input = loopedPhoto('rocket', String(FRAMES_PER_SECOND));
  return ffmpeg(...input, '-filter_complex', filters.join(';'), '-frames:v', String(FRAMES), ...H264, path);
}

/** Where the ball is, in fractions of the picture. */
export function ballAt(frame: number) {
  const centre = { x: (RADIUS_PX + frame * SPEED_PX_PER_FRAME) / WIDTH_PX, y: CENTRE_Y_PX / HEIGHT_PX };
  const [radiusX, radiusY] = [RADIUS_PX / WIDTH_PX, RADIUS_PX / HEIGHT_PX];
  const box: Box = [centre.x - radiusX, centre.y - radiusY, centre.x + radiusX, centre.y + radiusY];
  return { centre, radiusX, radiusY, box };
}

/** Reads the overlay's pixels: how many are painted, and their IoU with the ball on a frame. */
export function measureOverlay(overlay: Locator, frame: number): Promise<{ paintedPixels: number; iou: number }> {
  return overlay.evaluate((canvas: HTMLCanvasElement, { centre, radiusX, radiusY }) => {
    const { width, height } = canvas;
    const context = canvas.getContext('2d');
    if (!context) throw new Error('no 2D canvas');
    const { data } = context.getImageData(0, 0, width, height);
    let [paintedPixels, both, either] = [0, 0, 0];
    for (let pixel = 0; pixel < width * height; pixel++) {
      const [x, y] = [(pixel % width) / width, Math.floor(pixel / width) / height];
      const onBall = Math.hypot((x - centre.x) / radiusX, (y - centre.y) / radiusY) <= 1;
      const painted = data[4 * pixel + 3] !== 0;
      paintedPixels += Number(painted);
      // Outlines and captions are opaque, and say nothing of the tint beneath them.
      if (data[4 * pixel + 3] === 255) continue;
      both += Number(painted && onBall);
      either += Number(painted || onBall);
    }
    return { paintedPixels, iou: both / either };
  }, ballAt(frame));
}
