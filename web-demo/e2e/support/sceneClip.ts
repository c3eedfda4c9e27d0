import type { Locator } from '@playwright/test';
import type { Box } from '../../src/client/index.ts';
import { ffmpeg, H264, loopedPhoto } from './ffmpeg.ts';

export const SCENE = { widthPx: 640, heightPx: 400, framesPerSecond: 25 };

/** The astronaut sways from side to side, so boxes differ by frame. Then the cat takes her place. */
export function drawSceneClip(path: string, frames: number, catFrame = frames / 2): Promise<void> {
  const { widthPx, heightPx, framesPerSecond } = SCENE;
  const filters = [
    `color=gray:size=${widthPx}x${heightPx}:rate=${framesPerSecond}[ground]`,
    '[0]scale=340:340[astronaut]',
    `[1]scale=${widthPx}:${heightPx}[cat]`,
    "[ground][astronaut]overlay=x='150+100*sin(t)':y=30[swaying]",
    `[swaying][cat]overlay=enable='gte(n,${catFrame})',setsar=1`,
  ];
  const inputs = (['astronaut', 'cat'] as const).flatMap((name) => loopedPhoto(name, String(framesPerSecond)));
  return ffmpeg(...inputs, '-filter_complex', filters.join(';'), '-frames:v', String(frames), ...H264, path);
}

/** One whole sway, and no cat, so that it repeats without a jump. */
export function drawSwayClip(path: string): Promise<void> {
  const frames = Math.round(2 * Math.PI * SCENE.framesPerSecond);
  return drawSceneClip(path, frames, frames);
}

/** From the left edge of her photo to the middle of the astronaut. */
const PHOTO_TO_PERSON_PX = 128;
/** She sways 100 px to each side of this. */
export const SWAY_MIDDLE_PX = 150 + PHOTO_TO_PERSON_PX;

export interface Sighting {
  /** The middle of the astronaut, from the picture's own pixels. */
  personXPx: number;
  /** The middle of what the overlay has drawn; NaN if nothing. */
  drawnXPx: number;
}

/** Reads one row of a picture and of its overlay together, at each of some refreshes of the display. */
export function sight(
  stage: Locator,
  selectors: { picture: string; overlay: string },
  refreshes = 1,
): Promise<Sighting[]> {
  return stage.evaluate(
    async (stage, { selectors, refreshes, widthPx, heightPx, offsetPx }) => {
      const context = new OffscreenCanvas(widthPx, 1).getContext('2d', { willReadFrequently: true });
      const middleRow = (selector: string) => {
        const layer = stage.querySelector<HTMLCanvasElement | HTMLVideoElement>(selector);
        if (!context || !layer) throw new Error(`no ${selector} to read`);
        context.clearRect(0, 0, widthPx, 1);
        context.drawImage(layer, 0, -heightPx / 2, widthPx, heightPx);
        const { data } = context.getImageData(0, 0, widthPx, 1);
        return Array.from({ length: widthPx }, (_, x) => [...data.subarray(4 * x, 4 * x + 4)]);
      };
      const sightings = [];
      while (sightings.length < refreshes) {
        await new Promise(requestAnimationFrame);
        const photoX = middleRow(selectors.picture).findIndex((pixel) =>
          pixel.slice(0, 3).some((value) => Math.abs(value - 128) > 30),
        );
        const drawn = middleRow(selectors.overlay).flatMap(([, , , alpha], x) => (alpha ? [x] : []));
        sightings.push({ personXPx: photoX + offsetPx, drawnXPx: ((drawn[0] ?? NaN) + (drawn.at(-1) ?? NaN)) / 2 });
      }
      return sightings;
    },
    { selectors, refreshes, ...SCENE, offsetPx: PHOTO_TO_PERSON_PX },
  );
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
