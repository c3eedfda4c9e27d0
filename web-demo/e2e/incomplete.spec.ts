import { expect } from '@playwright/test';
import { FRAMES } from './support/ballClip.ts';
import { drawLayer, openFromLibrary } from './support/drawnLayer.ts';
import { test } from './support/fixtures.ts';
import { ANALYSIS_LIMIT_MS, Reviewer } from './support/reviewer.ts';

test.describe.configure({ timeout: ANALYSIS_LIMIT_MS });

test('a cancelled analysis is marked, does not open by default, and can be continued', async ({
  app,
  page,
  server,
  ballClip,
}) => {
  const corrected = await drawLayer(server, ballClip, { cat: [0] });
  await openFromLibrary(app, ballClip);
  const reviewer = new Reviewer(app);
  const shownLayer = page.getByLabel('Shown layer');
  await app.button('Analyze').click();
  await page.getByLabel('Frames from one detection to the next').fill('1');
  await reviewer.startAnalysis('balanced');
  await reviewer.framesDoneBeyond(0);
  await app.button('Cancel job').click();
  await expect(page.getByRole('region', { name: 'Notices' })).toContainText(
    new RegExp(`stopped after \\d+ of ${FRAMES} frames`),
  );

  await openFromLibrary(app, ballClip);
  await expect(shownLayer).toHaveValue(corrected);
  await expect(shownLayer.getByRole('option').last()).toContainText('(incomplete)');
  await shownLayer.selectOption({ index: 1 });
  await app.button('Export').click();
  await expect(page.getByRole('dialog')).toContainText('This layer is incomplete');
  expect((await reviewer.chooseFormat('COCO')).suggestedFilename()).toContain('.partial');
  await app.button('Close').click();

  await app.button('Continue').click();
  await expect(reviewer.job).toBeVisible();
  await expect(reviewer.job).toBeHidden({ timeout: ANALYSIS_LIMIT_MS });
  await expect(shownLayer).not.toContainText('incomplete');
  expect((await reviewer.export('JSON Lines')).trim().split('\n')).toHaveLength(FRAMES);
});
