import { expect } from '@playwright/test';
import { join } from 'node:path';
import type { FrameResult } from '../src/client/index.ts';
import type { App } from './support/app.ts';
import { test } from './support/fixtures.ts';
import { playAndListMismatches } from './support/playback.ts';
import { ANALYSIS_LIMIT_MS, Reviewer } from './support/reviewer.ts';
import { drawSceneClip, outlines, SCENE } from './support/sceneClip.ts';

const FRAMES = 600;
const NAME = '<b>Eileen</b>';

test.describe.configure({ timeout: ANALYSIS_LIMIT_MS });

test.beforeEach(async ({ app, scratchDir }) => {
  const clip = join(scratchDir, 'scene.mp4');
  await drawSceneClip(clip, FRAMES);
  await app.uploadAndOpen(clip);
});

/** The overlay is of this frame, and shows the box that the server holds for it. */
async function expectBoxOn(app: App, frame: number, label: string): Promise<void> {
  const reviewer = new Reviewer(app);
  await app.expectRestingOn(frame);
  await expect(reviewer.boxes).toHaveAttribute('data-frame', String(frame));
  const object = (await reviewer.storedObjects(frame)).find((object) => object.label === label);
  expect(object && (await outlines(reviewer.boxes, object.box)), `${label} on frame ${frame}`).toBe(true);
}

test('queue, watch, reload, rename and export', async ({ app, page }) => {
  const reviewer = new Reviewer(app);
  const person = reviewer.tracks.filter({ hasText: 'person' });

  await test.step('boxes and tracks appear while the job runs', async () => {
    await app.button('Analyze').click();
    await reviewer.startAnalysis('fast', 'person', 'cat');
    await reviewer.framesDoneBeyond(20);
    await expect(person).toHaveCount(1);
    // Paused, so that the job is unfinished at the reload however fast the machine is.
    await app.button('Pause job').click();
    await expect(reviewer.job).toContainText('Paused');
    await app.goToFrame(12);
    await expectBoxOn(app, 12, 'person');
  });

  await test.step('a reload picks up where it was', async () => {
    await page.reload();
    await expectBoxOn(app, 12, 'person');
    await expect(person).toHaveCount(1);
    const done = await reviewer.framesDoneBeyond(0);
    expect(done).toBeLessThan(FRAMES);

    await app.button('Resume job').click();
    await reviewer.framesDoneBeyond(done);
    await page.reload();
    await app.goToFrame(FRAMES - 1);
    await expect(reviewer.boxes).toHaveAttribute('data-frame', String(FRAMES - 1), { timeout: ANALYSIS_LIMIT_MS });
    await expect(reviewer.job).toBeHidden();
    await expectBoxOn(app, FRAMES - 1, 'cat');
    await expect(reviewer.tracks).toHaveText([/person/, /cat/]);
  });

  await test.step('boxes follow the presented frame during playback', async () => {
    await page.keyboard.press('Home');
    await expectBoxOn(app, 0, 'person');
    expect(await playAndListMismatches(page, 150, SCENE.framesPerSecond)).toEqual([]);
    await page.keyboard.press('Home');
  });

  await test.step('a name stays text, and can be undone and redone', async () => {
    await person.getByRole('button').click();
    await expect(person.locator('img')).not.toHaveJSProperty('naturalWidth', 0);
    await reviewer.type('Track name', NAME);
    await expect(person).toContainText(NAME);
    await page.keyboard.press('Control+z');
    await expect(person).not.toContainText(NAME);
    await page.keyboard.press('Control+Shift+z');
    await expect(person).toContainText(NAME);
  });

  await test.step('exports hold the name, and every frame once', async () => {
    expect(await reviewer.export('Tracks CSV')).toContain(NAME);
    const lines = (await reviewer.export('JSON Lines')).trim().split('\n');
    expect(lines.map((line) => (JSON.parse(line) as FrameResult).frame)).toEqual([...Array(FRAMES).keys()]);
  });
});

test('the dashboard reorders, edits, charts, cancels and clears', async ({ app, page }) => {
  const reviewer = new Reviewer(app);
  await page.getByRole('link', { name: 'Library' }).click();
  for (const preset of ['accurate', 'balanced', 'fast']) {
    await app.button('Analyze scene.mp4').click();
    await reviewer.startAnalysis(preset);
  }
  await page.getByRole('link', { name: 'Jobs' }).click();
  const queue = page.getByRole('list', { name: 'Queue' }).getByRole('listitem');
  const finished = page.getByRole('list', { name: 'Finished' }).getByRole('listitem');
  await expect(queue).toHaveText([/Running.*accurate/, /Queued.*balanced/, /Queued.*fast/]);

  await queue.last().getByRole('button', { name: 'Move up' }).click();
  await expect(queue).toHaveText([/accurate/, /fast/, /balanced/]);

  await queue.nth(1).getByRole('button', { name: 'Edit job' }).click();
  await page.getByLabel('To frame').fill('49');
  await reviewer.type('Look for', 'person');
  await page.getByText('Save as a preset').click();
  await reviewer.type('Preset name', 'people');
  await expect(page.getByRole('radio', { name: 'people' })).toBeChecked();
  await app.button('Save changes').click();
  await expect(queue.nth(1)).toContainText(/people.*person.*0 of 50 frames/);

  await reviewer.framesDoneBeyond(0, queue.first());
  await expect(queue.first()).toContainText(/fps · [\d:]+ left/);
  await expect(queue.first().getByRole('figure')).toContainText('person 1');

  for (const preset of ['balanced', 'accurate']) {
    await queue.filter({ hasText: preset }).getByRole('button', { name: 'Cancel job' }).click();
    await expect(finished.filter({ hasText: preset })).toContainText('Cancelled');
  }
  await expect(finished.filter({ hasText: 'people' })).toContainText('Done');
  await app.button('Clear finished').click();
  await expect(finished).toHaveCount(0);

  await page.getByRole('link', { name: 'Library' }).first().click();
  await page.getByRole('link', { name: 'scene.mp4' }).click();
  await expectBoxOn(app, 0, 'person');
  await page.getByLabel('Shown layer').selectOption({ index: 0 });
  await expectBoxOn(app, 0, 'person');
});
