import { expect } from '@playwright/test';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { FrameResult } from '../src/client/index.ts';
import { findChromium, QUIET_NETWORK_FLAGS } from './support/chromium.ts';
import { ffmpeg } from './support/ffmpeg.ts';
import { test } from './support/fixtures.ts';
import { LivePage } from './support/livePage.ts';
import { Reviewer } from './support/reviewer.ts';
import { drawSwayClip, sight, SWAY_MIDDLE_PX } from './support/sceneClip.ts';

const NAME = 'Front door';
const FEED_PATH = join(tmpdir(), `framewire-camera-${process.pid}.y4m`);
/** At her fastest, the astronaut moves 4 px a frame. */
const RECORDED_ERROR_PX = 10;

test.use({
  launchOptions: {
    executablePath: findChromium(),
    args: [
      ...QUIET_NETWORK_FLAGS,
      '--use-fake-device-for-media-stream',
      `--use-file-for-fake-video-capture=${FEED_PATH}`,
    ],
  },
});

test.afterAll(() => rm(FEED_PATH, { force: true }));

test('a camera is analysed, watched, recorded and brought back', async ({ app, page, server, visit, scratchDir }) => {
  const clip = join(scratchDir, 'sway.mp4');
  await drawSwayClip(clip);
  await ffmpeg('-i', clip, FEED_PATH);
  const [live, reviewer] = [new LivePage(app), new Reviewer(app)];

  await test.step('a refusal is explained, and can be taken back', async () => {
    await page.context().grantPermissions([]);
    await live.openWall();
    await app.button('Use a camera').click();
    await expect(page.getByRole('alert')).toContainText('may not use the camera');
    await expect(app.button('Go live')).toBeDisabled();
    await page.context().grantPermissions(['camera']);
    await app.button('Try again').click();
    await live.nameAndOpen(NAME, 'Go live');
  });

  await test.step('the box lands on the person', async () => {
    await reviewer.type('Look for', 'person');
    await expect(live.objects).toHaveText([/person/]);
    await app.button('Record').click();
    await live.expectBoxOnPerson();
    await expect(page.locator('.live-figures')).toContainText(/Latency[\d.]+ m?s.*Received[1-9][\d.]* fps/);
    await expect(page.getByRole('figure')).toContainText('person 1');
  });

  await test.step('a second page sees the picture and the box, while the sender is out of sight', async () => {
    await page.getByRole('link', { name: 'Jobs' }).click();
    // A hidden tab gets no frame callbacks, and Playwright cannot hide one.
    const restore = await page.evaluateHandle(() => {
      const { prototype } = HTMLVideoElement;
      const original = Object.getOwnPropertyDescriptors(prototype);
      prototype.requestVideoFrameCallback = () => 0;
      return () => void Object.defineProperties(prototype, original);
    });
    const watcher = await visit(`${server.url}/#/live`);
    await watcher.page.getByRole('link', { name: NAME }).click();
    await new LivePage(watcher).expectBoxOnPerson();
    await watcher.page.close();
    await restore.evaluate((restore) => restore());
    await page.getByRole('link', { name: 'Camera on' }).click();
  });

  await test.step('the recording opens with its boxes on the right frames', async () => {
    await app.button('Stop recording').click();
    await live.recordings.click();
    await expect(page.locator('.picture video')).toBeVisible();
    const { frames } = await server.http.getMedia(app.mediaId);
    const results = await server.http.listResults(await page.getByLabel('Shown layer').inputValue());
    const detected = results.filter(({ objects }) => objects[0]?.source === 'model');
    expect(frames).toBeGreaterThan(detected.length);
    // In the middle she is fastest, so there a wrong frame shows most.
    const offMiddlePx = ({ objects: [person] }: FrameResult) =>
      person ? Math.abs((person.box[0] + person.box[2]) / 2 - SWAY_MIDDLE_PX) : Infinity;
    const checked = detected.sort((a, b) => offMiddlePx(a) - offMiddlePx(b)).slice(0, 3);
    expect(checked).toHaveLength(3);
    for (const { frame } of checked) {
      await app.goToFrame(frame);
      await expect(reviewer.boxes).toHaveAttribute('data-frame', String(frame));
      const [seen] = await sight(app.picture, { picture: 'video', overlay: '.result-canvas' });
      expect(seen && Math.abs(seen.drawnXPx - seen.personXPx), `frame ${frame}`).toBeLessThan(RECORDED_ERROR_PX);
    }
  });

  await test.step('after a restart the source comes back, with its settings', async () => {
    await page.getByRole('link', { name: 'Camera on' }).click();
    await server.stop();
    await expect(page.getByRole('main')).toContainText(/cannot be reached|Opening it again/);
    await server.start();
    await expect
      .poll(() => server.http.listLive())
      .toMatchObject([{ name: NAME, state: 'online', labels: ['person'] }]);
    await expect(live.objects).toHaveText([/person/]);
  });

  await test.step('when someone else closes the source, the camera is released', async () => {
    const other = await visit(page.url());
    await other.button('Close').click();
    await other.button('Close source').click();
    await expect(page.getByRole('heading', { level: 1 })).toHaveText(`${NAME} is not live`);
    await expect(page.getByRole('link', { name: 'Camera on' })).toBeHidden();
    expect(await server.http.listLive()).toEqual([]);
  });
});
