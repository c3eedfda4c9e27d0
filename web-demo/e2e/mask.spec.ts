import { expect } from '@playwright/test';
import { join } from 'node:path';
import { type App, FIRST_MASK_LIMIT_MS } from './support/app.ts';
import { ballAt, drawBallClip, measureOverlay } from './support/ballClip.ts';
import { test } from './support/fixtures.ts';

const FRAME = 40;
const LEAST_IOU = 0.85;
const ball = ballAt(FRAME);

async function expectMaskOnBall(app: App): Promise<void> {
  await app.expectMask('final');
  expect((await measureOverlay(app.overlay, FRAME)).iou).toBeGreaterThan(LEAST_IOU);
}

async function expectBlankOverlay(app: App): Promise<void> {
  await app.expectMask('none');
  expect((await measureOverlay(app.overlay, FRAME)).paintedPixels).toBe(0);
}

test.describe.configure({ timeout: FIRST_MASK_LIMIT_MS });

test.beforeEach(async ({ app, scratchDir }) => {
  const clip = join(scratchDir, 'ball.mp4');
  await drawBallClip(clip);
  await app.uploadAndOpen(clip);
  await app.goToFrame(FRAME);
});

test('a click draws the mask on the object, and only on its own frame', async ({ app, page }) => {
  await app.press(ball.centre);
  await expectMaskOnBall(app);
  await expect(page.getByRole('region', { name: 'Mask' })).toContainText(/Final mask[\d.]+ m?s/);

  await page.keyboard.press('ArrowRight');
  await app.expectRestingOn(FRAME + 1);
  await expectBlankOverlay(app);

  await page.keyboard.press('ArrowLeft');
  await expectMaskOnBall(app);

  await page.keyboard.press('2');
  await expect(app.button(/^2 Score/)).toHaveAttribute('aria-pressed', 'true');

  await page.keyboard.press('Escape');
  await expectBlankOverlay(app);
});

test('hovering previews, dragging draws a box, and Alt-click adds and removes a point', async ({ app, page }) => {
  await app.pointAt(ball.centre);
  await app.expectMask('preview');
  await expect.poll(async () => (await measureOverlay(app.overlay, FRAME)).iou).toBeGreaterThan(LEAST_IOU);

  const [x0, y0, x1, y1] = ball.box;
  await app.press({ x: x0, y: y0 }, { x: x1, y: y1 });
  await expect(page.locator('.prompt-box')).toBeVisible();
  await expectMaskOnBall(app);

  await page.keyboard.down('Alt');
  for (const negativePoints of [1, 0]) {
    await app.press({ x: 0.2, y: 0.2 });
    await expect(page.locator('.prompt-point.negative')).toHaveCount(negativePoints);
    await expectMaskOnBall(app);
  }
});
