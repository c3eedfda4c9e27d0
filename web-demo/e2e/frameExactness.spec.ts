import { expect } from '@playwright/test';
import { join } from 'node:path';
import type { App } from './support/app.ts';
import { readBarCode } from './support/barCode.ts';
import { test } from './support/fixtures.ts';
import { CLIP_FRAMES, drawHardToSeekClip, drawPlainClip, NUMBERED_CLIPS } from './support/numberedClips.ts';

const LAST_FRAME = CLIP_FRAMES - 1;
/** Both directions, and both sides of key frames, which come every 30. */
const SEEKS = [77, 29, 30, 101, 14];
const STEPS: [key: string, frame: number][] = [
  ['ArrowRight', 15],
  ['ArrowRight', 16],
  ['ArrowLeft', 15],
  ['Shift+ArrowRight', 25],
  ['End', LAST_FRAME],
  ['ArrowLeft', LAST_FRAME - 1],
  ['Home', 0],
];

/** Compares the number on screen, the app's number and the server's picture. */
async function expectAgreement(app: App, frame: number): Promise<void> {
  const { page } = app;
  await app.expectRestingOn(frame);
  const served = await page.request.get(new URL(`/v1/media/${app.mediaId}/frames/${frame}.png`, page.url()).href);
  await expect(served).toBeOK();
  expect({
    screen: await readBarCode(page, await app.picture.screenshot({ type: 'jpeg' })),
    app: Number(await app.frameField.inputValue()),
    server: await readBarCode(page, await served.body()),
  }).toEqual({ screen: frame, app: frame, server: frame });
}

/** The app covers a missed seek with the server's picture, which must not pass for the video's. */
async function expectVideoAgreement(app: App, frame: number): Promise<void> {
  await app.expectRestingOn(frame);
  await expect(app.page.locator('video')).toBeVisible();
  await expect(app.page.locator('.still'), `<video> should show frame ${frame} itself`).toBeHidden();
  await expectAgreement(app, frame);
}

async function playAndPause(app: App): Promise<number> {
  const { page, frameField } = app;
  const startFrame = Number(await frameField.inputValue());
  await page.keyboard.press('Space');
  // Pausing from inside the page: on a busy machine, the clip could end during a round trip.
  await page.waitForFunction(
    ({ field, pauseButton, frame }) => {
      if (Number((field as HTMLInputElement).value) < frame) return false;
      (pauseButton as HTMLElement).click();
      return true;
    },
    {
      field: await frameField.elementHandle(),
      pauseButton: await app.button('Pause').elementHandle(),
      frame: startFrame + 8,
    },
  );
  await app.expectRestingOn(/^\d+$/);
  return Number(await frameField.inputValue());
}

for (const [name, drawClip] of Object.entries(NUMBERED_CLIPS)) {
  test(`video, app and server agree on the frame: ${name}`, async ({ app, page, scratchDir }) => {
    const clip = join(scratchDir, name);
    await drawClip(clip);
    await app.uploadAndOpen(clip);
    await expect(page.getByLabel('Position')).toHaveAttribute('max', String(LAST_FRAME));
    await expectVideoAgreement(app, 0);

    for (const frame of SEEKS) {
      await app.goToFrame(frame);
      await expectVideoAgreement(app, frame);
    }
    for (const [key, frame] of STEPS) {
      await page.keyboard.press(key);
      await expectVideoAgreement(app, frame);
    }

    const pausedOn = await playAndPause(app);
    expect(pausedOn).toBeLessThan(LAST_FRAME);
    await expectVideoAgreement(app, pausedOn);
    await page.keyboard.press('ArrowRight');
    await expectVideoAgreement(app, pausedOn + 1);

    await app.goToFrame(LAST_FRAME - 5);
    await page.keyboard.press('Space');
    await expectVideoAgreement(app, LAST_FRAME);
  });
}

test('a quick scrub ends with its last frame on screen', async ({ app, page, scratchDir }) => {
  const clip = join(scratchDir, 'scrubbed.mp4');
  await drawPlainClip(clip);
  await app.uploadAndOpen(clip);
  // Seeks that finish within one screen refresh are the hazard, so try a range of short gaps.
  for (let gapMs = 0; gapMs < 16; gapMs++) {
    const frame = 5 + gapMs * 6;
    await page.getByLabel('Position').evaluate(
      async (slider: HTMLInputElement, { frames, gapMs }) => {
        for (const frame of frames) {
          slider.valueAsNumber = frame;
          slider.dispatchEvent(new Event('input'));
          await new Promise((resolve) => setTimeout(resolve, gapMs));
        }
      },
      { frames: [frame + 9, frame + 4, frame], gapMs },
    );
    await expectVideoAgreement(app, frame);
  }
});

test('a frame that the browser cannot seek to is still shown exactly', async ({ app, scratchDir }) => {
  const clip = join(scratchDir, 'hard-to-seek.mp4');
  await drawHardToSeekClip(clip);
  await app.uploadAndOpen(clip);
  await expect(app.button('Play')).toBeEnabled();
  for (const frame of [58, 59, 60, 59]) {
    await app.goToFrame(frame);
    await expectAgreement(app, frame);
  }
  await expectAgreement(app, await playAndPause(app));
});

test("the server's pictures stand in when the video cannot be played", async ({ app, page, scratchDir }) => {
  const clip = join(scratchDir, 'blocked.mp4');
  await drawPlainClip(clip);
  await page.route('**/play?*', (route) => route.abort());
  await app.uploadAndOpen(clip);
  await expect(app.button('Play')).toBeDisabled();
  await app.goToFrame(42);
  await page.keyboard.press('ArrowRight');
  await expectAgreement(app, 43);

  await page.unrouteAll();
  await app.button('Try again').click();
  await expectVideoAgreement(app, 43);
});
