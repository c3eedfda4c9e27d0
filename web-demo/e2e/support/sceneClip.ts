import type { Locator } from '@playwright/test';
import type { Box } from '../../src/client/index.ts';
import { ffmpeg, H264, loopedPhoto } from './ffmpeg.ts';

export const SCENE = { widthPx: 640, heightPx: 400, framesPerSecond: 25 };

/** The astronaut sways from side to side, so boxes differ by frame. Halfway, the cat takes her place. */
export function drawSceneClip(path: string, frames: number): Promise<void> {
  const { widthPx, heightPx, framesPerSecond } = SCENE;
  const filters = [
    `color=gray:size=${widthPx}x${heightPx}:rate=${framesPerSecond}[ground]`,
    '[0]scale=340:340[astronaut]',
    `[1]scale=${widthPx}:${heightPx}[cat]`,
    "[ground][astronaut]overlay=x='150+100*sin(t)':y=30[swaying]",
    `[swaying][cat]overlay=enable='gte(n,${frames / 2})',setsar=1`,
  ];
  const inputs = (['astronaut', 'cat'] as const).flatMap((name) => loopedPhoto(name, String(framesPerSecond)));
  return ffmpeg(...inputs, '-filter_complex', filters.join(';'), '-frames:v', String(frames), ...H264, path);
}

/** Whether the overlay has a line along the middle of a box's left and right sides. */
export function outlines(overlay: Locator, box: Box): Promise<boolean> {
  return overlay.evaluate(
    (canvas: HTMLCanvasElement, { box: [x0, y0, x1, y1], widthPx }) => {
      const scale = canvas.width / widthPx;
      const opacityAt = (x: number) =>
        canvas.getContext('2d')?.getImageData(Math.min(canvas.width - 1, x * scale), ((y0 + y1) / 2) * scale, 1, 1)
          .data[3];
      return [x0, x1].every((x) => (opacityAt(x) ?? 0) > 200);
    },
    { box, widthPx: SCENE.widthPx },
  );
}
