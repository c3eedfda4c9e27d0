import { expect } from '@playwright/test';
import { join } from 'node:path';
import { App, FIRST_MASK_LIMIT_MS } from './support/app.ts';
import { test } from './support/fixtures.ts';
import { Reviewer } from './support/reviewer.ts';
import { drawSceneClip, outlines, SCENE } from './support/sceneClip.ts';

const FRAMES = 50;

test.describe.configure({ timeout: FIRST_MASK_LIMIT_MS });

test.beforeEach(async ({ app, scratchDir }) => {
  const clip = join(scratchDir, 'short.mp4');
  await drawSceneClip(clip, FRAMES);
  await app.uploadAndOpen(clip);
});

test('boxes are drawn and moved, and tracks split, merged and deleted, also in a second viewer', async ({
  app,
  page,
}) => {
  const reviewer = new Reviewer(app);
  const leftSidePx = async () => (await reviewer.storedObjects(0))[0]?.box[0];
  await reviewer.openTab('Tracks');
  await app.press({ x: 0.25, y: 0.25 }, { x: 0.5, y: 0.75 });
  await reviewer.type('Label of a new track', 'helmet');
  await expect(page.getByLabel('Track label')).toHaveValue('helmet');
  await expect.poll(leftSidePx).toBeCloseTo(0.25 * SCENE.widthPx, -0.5);

  await expect(reviewer.boxes).toHaveAttribute('data-frame', '0');
  await app.press({ x: 0.375, y: 0.5 }, { x: 0.625, y: 0.5 });
  await expect.poll(leftSidePx).toBeCloseTo(0.5 * SCENE.widthPx, -0.5);
  await page.getByText('On this frame').click();
  await reviewer.type('Left', '100');
  await expect.poll(leftSidePx).toBe(100);

  await app.goToFrame(30);
  await app.button('Add box').click();
  await app.button(/^Save into helmet/).click();
  await expect(page.getByRole('dialog')).toBeHidden();

  const other = new App(await page.context().newPage());
  await other.page.goto(page.url());
  const watcher = new Reviewer(other);
  await expect(watcher.tracks).toHaveCount(1);
  await page.bringToFront();

  await app.button('Split here').click();
  await expect(watcher.tracks).toHaveCount(2);
  await expect(reviewer.tracks.last().getByRole('checkbox')).toBeChecked();
  await reviewer.type('Track label', 'visor');
  await expect(watcher.tracks).toHaveText([/helmet/, /visor/]);

  await app
    .button(/^helmet 1$/)
    .first()
    .click();
  await expect(reviewer.tracks).toHaveText([/visor/]);
  await app
    .button(/^helmet 1$/)
    .first()
    .click();

  await reviewer.tracks.first().getByRole('checkbox').check();
  await app.button(/^Merge 2 tracks into visor/).click();
  await expect(watcher.tracks).toHaveText([/visor/]);

  await app.button('Delete track').click();
  await expect(watcher.tracks).toHaveCount(0);
  await app.button(/^Undo/).click();
  await expect(watcher.tracks).toHaveText([/visor/]);
  await page.keyboard.press('Home');
  const [object] = await reviewer.storedObjects(0);
  await expect.poll(() => object && outlines(reviewer.boxes, object.box)).toBe(true);
});

test('a range is marked by key and on the timeline, annotated, changed and exported', async ({ app, page }) => {
  const reviewer = new Reviewer(app);
  await app.button('Analyze').click();
  await reviewer.startAnalysis('fast');
  await reviewer.openTab('Annotations');
  await app.goToFrame(10);
  await page.keyboard.press('i');
  const ruler = page.locator('.ruler .strip');
  const widthPx = (await ruler.boundingBox())?.width ?? 0;
  await ruler.click({ position: { x: (widthPx * 20.5) / FRAMES, y: 5 } });
  await app.expectRestingOn(20);
  await page.keyboard.press('o');
  await reviewer.type('Annotation label', 'blurred');

  await app.button('Edit blurred').click();
  await page.getByLabel('Kind').selectOption('exclude');
  await app.button('Save annotation').click();
  await expect(page.getByRole('list', { name: 'Annotations' })).toContainText('Exclude');
  expect(await reviewer.http.listAnnotations(app.mediaId)).toMatchObject([{ label: 'blurred', first: 10, last: 20 }]);

  await expect(reviewer.job).toBeHidden({ timeout: FIRST_MASK_LIMIT_MS });
  expect((await reviewer.export('JSON Lines')).trim().split('\n')).toHaveLength(FRAMES - 11);
  await app.button('Delete blurred').click();
  await expect(app.button('Edit blurred')).toBeHidden();
});

test('a clicked mask is saved into a new layer, which is renamed and deleted', async ({ app, page }) => {
  const reviewer = new Reviewer(app);
  await app.press({ x: 0.45, y: 0.6 });
  await app.expectMask('final');
  await reviewer.type('Label of a new track', 'suit');
  await expect(reviewer.boxes).toHaveAttribute('data-frame', '0');
  expect(await reviewer.storedObjects(0)).toMatchObject([
    { label: 'suit', source: 'human', rle: { size: [400, 640] } },
  ]);

  await reviewer.openTab('Details');
  await reviewer.type('Layer name', 'Costume');
  await expect(page.getByLabel('Shown layer')).toContainText('Costume');
  for (const name of ['Delete layer', 'Delete', 'Delete anyway']) await app.button(name).click();
  await expect(page.getByLabel('Shown layer')).toBeHidden();
  await expect(reviewer.boxes).toBeHidden();
});
