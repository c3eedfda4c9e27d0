import { expect, type Page } from '@playwright/test';
import { join } from 'node:path';
import { ffmpeg, loopedPhoto, photoPath } from './support/ffmpeg.ts';
import { test } from './support/fixtures.ts';

const PHONE = { width: 375, height: 667 };

test.use({ viewport: PHONE });

async function expectToFit(page: Page, view: string): Promise<void> {
  const widthPixels = await page.evaluate(() => document.documentElement.scrollWidth);
  expect(widthPixels, `${view} scrolls sideways`).toBeLessThanOrEqual(PHONE.width);
}

test('every page and tab fits a phone, and the picture keeps most of its width', async ({ app, page }) => {
  await app.uploadAndOpen(photoPath('coffee'));
  const tabs = await page.getByRole('tab').all();
  expect(tabs.length).toBeGreaterThan(2);
  for (const tab of tabs) {
    await tab.click();
    await expectToFit(page, await tab.innerText());
    expect((await app.picture.boundingBox())?.width).toBeGreaterThan(0.75 * PHONE.width);
  }
  for (const name of ['Jobs', 'Live', 'Detectors', 'Library']) {
    await page.getByRole('link', { name, exact: true }).first().click();
    await expect(app.picture).toBeHidden();
    await expectToFit(page, name);
  }
});

test("a file's warnings are pointed to from the top of the viewer", async ({ app, page, scratchDir }) => {
  const stream = join(scratchDir, 'untimed.mjpeg');
  await ffmpeg(...loopedPhoto('coffee', '25'), '-frames:v', '5', '-f', 'mjpeg', stream);
  await app.uploadAndOpen(stream);
  await app.button('See 1 warning about this file').click();
  await expect(page.getByText(/assum/)).toBeInViewport();
  await expectToFit(page, 'The viewer');
});
