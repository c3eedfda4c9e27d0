import { expect } from '@playwright/test';
import { FIRST_MASK_LIMIT_MS } from './support/app.ts';
import { asProgram } from './support/drawnLayer.ts';
import { photoPath } from './support/ffmpeg.ts';
import { test } from './support/fixtures.ts';
import { Reviewer } from './support/reviewer.ts';

const DOGS = { short_side: 320, threshold: 0.75, labels: ['dog'] };

test.describe.configure({ timeout: FIRST_MASK_LIMIT_MS });

test.beforeEach(({ server }) => server.http.savePreset('dogs', DOGS));

test.describe('in Analyze', () => {
  test.beforeEach(async ({ app }) => {
    await app.uploadAndOpen(photoPath('cat'));
    await app.button('Analyze').click();
  });

  test('a preset gives what the user has not set, and keeps the rest', async ({ app, page, server }) => {
    const reviewer = new Reviewer(app);
    await page.getByRole('radio', { name: 'dogs' }).check();
    await expect(app.button('Remove dog')).toBeVisible();
    await expect(page.getByLabel('Threshold')).toHaveValue('0.75');
    await page.getByRole('radio', { name: 'accurate' }).check();
    await expect(app.button('Remove dog')).toBeHidden();

    await reviewer.type('Look for', 'cat');
    await page.getByLabel('Threshold').fill('0.25');
    await reviewer.startAnalysis('fast');
    expect(await server.http.listJobs()).toMatchObject([
      { settings: { preset: 'fast', labels: ['cat'], threshold: 0.25 } },
    ]);
  });

  test('a preset is replaced or deleted only after asking', async ({ app, page, server }) => {
    const dogs = async () => (await server.http.listPresets()).find(({ name }) => name === 'dogs');
    await page.getByText('Save as a preset').click();
    await new Reviewer(app).type('Preset name', 'dogs');
    await app.button('Keep').click();
    await app.button('Delete preset dogs').click();
    await app.button('Keep').click();
    expect(await dogs()).toMatchObject(DOGS);

    await app.button('Save preset').click();
    await app.button('Replace').click();
    await expect.poll(dogs).not.toHaveProperty('labels');
    await app.button('Delete preset dogs').click();
    await app.button('Delete').click();
    await expect.poll(dogs).toBeUndefined();
  });

  test('a mistyped label is neither saved nor run as everything', async ({ app, page, server }) => {
    const label = page.getByLabel('Look for');
    await page.getByText('Save as a preset').click();
    await page.getByLabel('Preset name').fill('cats');
    await label.fill('catt');
    for (const button of ['Save preset', 'Start analysis']) {
      await app.button(button).click();
      await expect(label).toBeFocused();
      await expect(page.getByRole('alert')).toContainText('no label “catt”');
    }
    await label.fill('cat');
    await app.button('Save preset').click();
    await expect(page.getByRole('radio', { name: 'cats' })).toBeChecked();
    expect(await server.http.listPresets()).toContainEqual(expect.objectContaining({ name: 'cats', labels: ['cat'] }));
    expect(await server.http.listJobs()).toEqual([]);
  });
});

test('a live source keeps its labels and threshold through a preset, and names a mistyped label', async ({
  app,
  page,
  server,
  ballClip,
}) => {
  await asProgram(server, (socket) => socket.request('live.open', { name: 'Hall', media: ballClip.id, loop: true }));
  await page.goto(`${server.url}/#/live/Hall`);
  await page.getByLabel('Look for').fill('catt');
  await page.getByLabel('Look for').blur();
  await expect(page.getByRole('alert')).toContainText('no label “catt”');

  await new Reviewer(app).type('Look for', 'cat');
  await page.getByLabel('Threshold').fill('0.25');
  await page.getByLabel('Preset').selectOption('dogs');
  await expect.poll(() => server.http.listLive()).toMatchObject([{ preset: 'dogs', labels: ['cat'], threshold: 0.25 }]);
  await expect(app.button('Remove cat')).toBeVisible();
});
