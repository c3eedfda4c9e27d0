import { expect } from '@playwright/test';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ballAt, drawBallClip, FRAMES, FRAMES_PER_SECOND, measureOverlay } from './support/ballClip.ts';
import { openFromLibrary } from './support/drawnLayer.ts';
import { countFrames } from './support/ffmpeg.ts';
import { test } from './support/fixtures.ts';
import { playAndListMismatches } from './support/playback.ts';
import { ANALYSIS_LIMIT_MS, Reviewer } from './support/reviewer.ts';
import { drawSceneClip } from './support/sceneClip.ts';

const CLICKED_FRAME = 8;
const CORRECTED_FRAME = 42;
const LEAST_IOU = 0.85;
const AROUND_ROCKET = [
  { x: 0.47, y: 0.28 },
  { x: 0.54, y: 0.96 },
] as const;

test.describe.configure({ timeout: ANALYSIS_LIMIT_MS });

test('click, track, correct and export', async ({ app, page, scratchDir }) => {
  const reviewer = new Reviewer(app);
  const objects = page.getByRole('list', { name: 'Objects' }).getByRole('listitem');
  const promptedFrames = objects.first().getByRole('group', { name: 'Prompted frames' }).getByRole('button');
  const job = page.getByRole('group', { name: 'Mask tracking' });
  const ballIou = async (frame: number) => (await measureOverlay(reviewer.boxes, frame)).iou;
  const expectMaskOnBall = async (frame: number) => {
    await app.goToFrame(frame);
    await expect.poll(() => ballIou(frame), { message: `frame ${frame}` }).toBeGreaterThan(LEAST_IOU);
  };
  const expectJobsDone = async (count: number) => {
    await reviewer.expectJobsDone(count);
    await expect(job).toBeHidden();
  };
  const clip = join(scratchDir, 'ball.mp4');
  await drawBallClip(clip);
  await app.uploadAndOpen(clip);

  await test.step('a clicked mask becomes an object', async () => {
    await app.goToFrame(CLICKED_FRAME);
    await app.press(ballAt(CLICKED_FRAME).centre);
    await app.expectMask('final');
    await reviewer.type('Object label', 'ball');
    await expect(objects).toHaveText([/ball.*Not tracked yet/]);
    expect((await measureOverlay(page.locator('.staged-canvas'), CLICKED_FRAME)).iou).toBeGreaterThan(LEAST_IOU);
  });

  await test.step('masks and their lane appear while the job runs', async () => {
    await page.getByLabel('Quality').selectOption('draft');
    await app.button('Track').click();
    await reviewer.framesDoneBeyond(1, job);
    await app.button('Pause job').click();
    await expect(job).toContainText('Paused');
    expect(await reviewer.framesDone(job)).toBeLessThan(FRAMES);
    await expect(page.locator('.track-lanes')).toContainText('ball');
    await expectMaskOnBall(CLICKED_FRAME + 1);
    await app.button('Resume job').click();
    await expect(job).not.toContainText('Paused');
    await expectJobsDone(1);
  });

  await test.step('they follow the ball both ways, and play in step with the video', async () => {
    for (const frame of [FRAMES - 1, CORRECTED_FRAME, 0]) await expectMaskOnBall(frame);
    expect(await playAndListMismatches(page, FRAMES - 10, FRAMES_PER_SECOND)).toEqual([]);
    await page.keyboard.press('Home');
    await app.expectRestingOn(0);
  });

  await test.step('a correction moves the mask within its track, and can be undone', async () => {
    await app.goToFrame(CORRECTED_FRAME);
    const [before] = await reviewer.storedObjects(CORRECTED_FRAME);
    await app.press(...AROUND_ROCKET);
    await app.expectMask('final');
    await app.button('Correct').click();
    await expect(promptedFrames).toHaveText([`Frame ${CLICKED_FRAME}`, `Frame ${CORRECTED_FRAME}`]);
    await expectJobsDone(2);
    await expect.poll(() => ballIou(CORRECTED_FRAME)).toBeLessThan(0.1);
    expect(await reviewer.storedObjects(CORRECTED_FRAME)).toMatchObject([{ track: before?.track, label: 'ball' }]);
    await expectMaskOnBall(CLICKED_FRAME);

    await app.button(/^Undo/).click();
    await expect(promptedFrames).toHaveText([`Frame ${CLICKED_FRAME}`]);
    await expectMaskOnBall(CORRECTED_FRAME);
  });

  await test.step('exports hold a mask for every frame', async () => {
    const coco = JSON.parse(await reviewer.export('COCO polygons')) as { annotations: { segmentation: unknown }[] };
    expect(coco.annotations.filter(({ segmentation }) => Array.isArray(segmentation))).toHaveLength(FRAMES);
    // A zip holds its entries' names as plain text.
    const zip = await readFile(await reviewer.download('PNG masks'), 'latin1');
    expect(new Set(zip.match(/\d+\.png/g)).size).toBe(FRAMES);
    expect(await countFrames(await reviewer.download('MP4'))).toBe(FRAMES);
  });

  await test.step('a second object joins the layer over a marked range, and leaves the first alone', async () => {
    const [ball] = await reviewer.storedObjects(CORRECTED_FRAME);
    await page.keyboard.press('i');
    await app.press(...AROUND_ROCKET);
    await app.expectMask('final');
    await reviewer.type('Object label', 'rocket');
    await app.button('Track').click();
    await expect(objects).toHaveText([/^ball \d/, /^rocket \d/]);
    await expectJobsDone(3);
    expect(await reviewer.storedObjects(CORRECTED_FRAME)).toMatchObject([ball, { label: 'rocket' }]);
    expect(await reviewer.storedObjects(CORRECTED_FRAME - 1)).toMatchObject([{ label: 'ball' }]);
  });
});

test('a detected track starts a mask in a layer of its own, which can be refined', async ({
  app,
  page,
  scratchDir,
}) => {
  const reviewer = new Reviewer(app);
  const clip = join(scratchDir, 'scene.mp4');
  await drawSceneClip(clip, 10);
  await app.uploadAndOpen(clip);
  await app.button('Analyze').click();
  await reviewer.startAnalysis('fast', 'person');
  await reviewer.tracks.first().getByRole('button').click({ timeout: ANALYSIS_LIMIT_MS });

  await reviewer.openTab('Mask');
  await app.button('Add object').click();
  await app.button('Track').click();
  await expect(page.getByLabel('Shown layer').getByRole('option', { selected: true })).toHaveText(/^2\./);
  await app.button('Refine').click({ timeout: ANALYSIS_LIMIT_MS });
  await app.expectMask('final');
  await expect(app.button('Correct')).toBeEnabled();
  expect(await reviewer.storedObjects(0)).toMatchObject([{ label: 'person', rle: { size: [400, 640] } }]);

  await page.getByRole('link', { name: 'Jobs' }).click();
  await expect(page.getByRole('list', { name: 'Finished' })).toContainText(/Done\s*Mask tracking/);
});

test('Correct replaces a saved mask, and keeps to the followed range whatever is marked', async ({
  app,
  page,
  server,
  ballClip,
}) => {
  const reviewer = new Reviewer(app);
  const mark = async (first: number, last: number) => {
    for (const [key, frame] of [
      ['i', first],
      ['o', last],
    ] as const) {
      await app.goToFrame(frame);
      await page.keyboard.press(key);
    }
  };
  await openFromLibrary(app, ballClip);
  await mark(10, 14);
  await app.clickMask(ballAt(14).centre);
  await app.button('Add object').click();
  await app.button('Track').click();
  await reviewer.expectJobsDone(1);
  const layer = await page.getByLabel('Shown layer').inputValue();

  await app.goToFrame(12);
  await page.keyboard.press('ArrowDown');
  await app.press(...AROUND_ROCKET);
  await app.expectMask('final');
  await app.button(/^Save into/).click();
  await expect.poll(() => reviewer.storedObjects(12)).toMatchObject([{ source: 'human' }]);

  await mark(8, 12);
  await app.clickMask(ballAt(12).centre);
  await app.button('Correct').click();
  await reviewer.expectJobsDone(2);
  expect(await server.http.listTracks(layer)).toMatchObject([{ first: 10, last: 14 }]);
  await expect.poll(async () => (await measureOverlay(reviewer.boxes, 12)).iou).toBeGreaterThan(LEAST_IOU);
});
