import { expect } from '@playwright/test';
import { join } from 'node:path';
import { FIRST_MASK_LIMIT_MS } from './support/app.ts';
import { ffmpeg, H264, loopedPhoto, REPOSITORY_ROOT } from './support/ffmpeg.ts';
import { test } from './support/fixtures.ts';
import { LivePage } from './support/livePage.ts';
import { Reviewer } from './support/reviewer.ts';

const SCREENSHOT_PATH = process.env.SCREENSHOT_PATH ?? join(REPOSITORY_ROOT, 'docs/screenshot.png');
const SLOW_TILT = "scale=1200:800:flags=lanczos,crop=1200:720:0:'n*0.6'";
const SLOW_SWAY = "scale=1200:800:flags=lanczos,crop=1200:720:0:'8+8*sin(t*PI/4)'";
/** Long enough for the chart to have something to show. */
const LIVE_HISTORY_MS = 30_000;

test.describe.configure({ timeout: FIRST_MASK_LIMIT_MS });

test("take the README's screenshot", async ({ app, page, scratchDir }) => {
  const clip = join(scratchDir, 'espresso.mp4');
  await ffmpeg(...loopedPhoto('coffee', '25'), '-vf', SLOW_TILT, '-frames:v', '100', ...H264, clip);
  await app.uploadAndOpen(clip);
  await app.goToFrame(36);

  // A box around the cup, then a point on it, which shows the latency of a warm click.
  await app.press({ x: 0.28, y: 0.015 }, { x: 0.69, y: 0.83 });
  await app.expectMask('final');
  await app.press({ x: 0.48, y: 0.38 });
  await app.expectMask('final');
  await page.screenshot({ path: SCREENSHOT_PATH });
});

test("take the Live page's screenshot", async ({ app, page, server, scratchDir }) => {
  const clip = join(scratchDir, 'espresso.mp4');
  await ffmpeg(...loopedPhoto('coffee', '25'), '-vf', SLOW_SWAY, '-frames:v', '200', ...H264, clip);
  await server.upload(clip);
  const live = new LivePage(app);
  await live.openWall();
  await app.button('Replay a video').click();
  await live.nameAndOpen('Counter', 'Start replay');
  await new Reviewer(app).type('Standing question', 'What is in the cup?');
  await expect(page.locator('.live-answer')).toBeVisible({ timeout: FIRST_MASK_LIMIT_MS });
  await page.waitForTimeout(LIVE_HISTORY_MS);
  // The saucer, which the detector has no label for.
  await app.press({ x: 0.22, y: 0.62 });
  await expect.poll(() => live.tintedShare()).toBeGreaterThan(0.01);
  await page.screenshot({ path: SCREENSHOT_PATH.replace(/\.png$/, '-live.png') });
});
