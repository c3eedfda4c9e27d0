import { expect, type Locator } from '@playwright/test';
import { join } from 'node:path';
import { WebSocket } from 'ws';
import { connect } from '../src/client/index.ts';
import { ffmpeg, H264 } from './support/ffmpeg.ts';
import { test } from './support/fixtures.ts';
import { Reviewer } from './support/reviewer.ts';
import { boxAt, raggedMaskAt, smoothMaskAt } from './support/shapes.ts';

const STEPS = 30;
const HD = { width: 1280, height: 720 };
const UHD = { width: 3840, height: 2160 };
const CASES = [
  { name: '5 boxes at 720p', size: HD, objects: 5, shapeAt: boxAt },
  // Each edit is stored by itself, so this one fills only a few frames, and steps to and fro.
  { name: '200 boxes at 720p', size: HD, objects: 200, shapeAt: boxAt, lastFrame: 3 },
  { name: '1 smooth mask at 720p', size: HD, objects: 1, shapeAt: smoothMaskAt },
  { name: '10 ragged masks at 4K', size: UHD, objects: 10, shapeAt: raggedMaskAt },
];

/** Times each paint of a `Canvas`, which is what lies between its outermost `save` and `restore`. */
function timePaints(overlay: Locator) {
  return overlay.evaluateHandle((canvas: HTMLCanvasElement) => {
    const context = canvas.getContext('2d');
    if (!context) throw new Error('no 2D canvas');
    const paints: { scriptMs: number; totalMs: number }[] = [];
    const [save, restore] = [context.save.bind(context), context.restore.bind(context)];
    let [depth, startMs] = [0, 0];
    context.save = () => {
      if (depth++ === 0) startMs = performance.now();
      save();
    };
    context.restore = () => {
      restore();
      if (--depth > 0) return;
      const scriptMs = performance.now() - startMs;
      // Drawing is deferred. Reading a pixel forces it now, so the total is what a machine without a GPU pays.
      context.getImageData(0, 0, 1, 1);
      paints.push({ scriptMs, totalMs: performance.now() - startMs });
    };
    return paints;
  });
}

function summarise(timesMs: number[]): string {
  const quantile = (share: number) => timesMs.sort((a, b) => a - b)[Math.ceil(share * timesMs.length) - 1]?.toFixed(1);
  return `median ${quantile(0.5)} ms, p95 ${quantile(0.95)} ms`;
}

for (const { name, size, objects, shapeAt, lastFrame = STEPS } of CASES) {
  test(name, async ({ app, page, server, scratchDir }) => {
    const clip = join(scratchDir, 'gray.mp4');
    const input = ['-f', 'lavfi', '-i', `color=gray:size=${size.width}x${size.height}`];
    await ffmpeg(...input, '-frames:v', String(lastFrame + 1), ...H264, '-preset', 'ultrafast', clip);
    const media = await server.upload(clip);

    const { socket } = await connect({ baseUrl: server.url, WebSocket });
    try {
      const { layer = '' } = await socket.request('layer.create', { media: media.id, name });
      for (let index = 0; index < objects; index++) {
        let track: number | undefined;
        for (let frame = 0; frame <= lastFrame; frame++) {
          const shape = shapeAt(size, index, frame);
          ({ track } = await socket.request('object.set', { layer, frame, track, label: 'thing', ...shape }));
        }
      }
    } finally {
      socket.close();
    }

    await page.goto(`${server.url}/#/media/${media.id}`);
    await app.expectRestingOn(0);
    const reviewer = new Reviewer(app);
    await expect(reviewer.boxes).toHaveAttribute('data-frame', '0');
    await expect(reviewer.tracks.first()).toBeVisible();
    expect(await reviewer.storedObjects(lastFrame)).toHaveLength(objects);
    const recording = await timePaints(reviewer.boxes);
    for (let step = 0, frame = 0; step < STEPS; step++) {
      const forwards = step % (2 * lastFrame) < lastFrame;
      frame += forwards ? 1 : -1;
      await page.keyboard.press(forwards ? 'ArrowRight' : 'ArrowLeft');
      await page.locator(`.picture[data-resting-frame="${frame}"]`).waitFor();
    }

    const paints = await recording.jsonValue();
    expect(paints, 'one paint for each step').toHaveLength(STEPS);
    const total = summarise(paints.map(({ totalMs }) => totalMs));
    console.log(`${name}: ${total} (script alone: ${summarise(paints.map(({ scriptMs }) => scriptMs))})`);
  });
}
