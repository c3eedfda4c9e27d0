import { join } from 'node:path';
import { FIRST_MASK_LIMIT_MS } from './support/app.ts';
import { ffmpeg, H264, loopedPhoto, REPOSITORY_ROOT } from './support/ffmpeg.ts';
import { test } from './support/fixtures.ts';

const SCREENSHOT_PATH = process.env.SCREENSHOT_PATH ?? join(REPOSITORY_ROOT, 'docs/screenshot.png');
const SLOW_TILT = "scale=1200:800:flags=lanczos,crop=1200:720:0:'n*0.6'";

test("take the README's screenshot", async ({ app, page, scratchDir }) => {
  test.setTimeout(FIRST_MASK_LIMIT_MS);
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
