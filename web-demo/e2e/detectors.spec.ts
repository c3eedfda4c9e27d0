import { expect, type Page } from '@playwright/test';
import { asProgram } from './support/drawnLayer.ts';
import { photoPath } from './support/ffmpeg.ts';
import { test } from './support/fixtures.ts';
import { tinyDetector } from './support/onnx.ts';
import { Reviewer } from './support/reviewer.ts';
import { type Server, TOKENS } from './support/server.ts';

const savePets = (server: Server) =>
  server.http.saveDetector('pets', new Blob([new Uint8Array(tinyDetector(['cat', 'gecko']))]));
const cardOf = (page: Page, name: string) => page.getByRole('listitem', { name, exact: true });
const detectorField = (page: Page) => page.getByRole('combobox', { name: 'Detector' });

async function chooseOnnx(page: Page, name: string, buffer: Buffer): Promise<void> {
  await page.getByRole('link', { name: 'Detectors' }).click();
  await page.locator('input[accept=".onnx"]').setInputFiles({ name, buffer, mimeType: 'application/octet-stream' });
}

function suggestedLabels(page: Page): Promise<string[]> {
  return page
    .getByLabel('Look for')
    .evaluate(({ list }: HTMLInputElement) => [...(list?.options ?? [])].map(({ value }) => value));
}

test('an uploaded detector analyzes a photo with its own labels and threshold, and a preset keeps it', async ({
  app,
  page,
  server,
}) => {
  const reviewer = new Reviewer(app);
  await chooseOnnx(page, 'my pets.onnx', tinyDetector(['cat', 'gecko']));
  await app.button('Upload').click();
  await expect(cardOf(page, 'my-pets')).toContainText('cat, gecko');

  await page.getByRole('link', { name: 'Library' }).click();
  await app.uploadAndOpen(photoPath('cat'));
  await app.button('Analyze').click();
  await reviewer.type('Look for', 'dog');
  await detectorField(page).selectOption('my-pets');
  await expect.poll(() => suggestedLabels(page)).toEqual(['cat', 'gecko']);
  await expect(app.button('Remove dog')).toBeHidden();
  await expect(page.getByLabel('Threshold')).toHaveValue('0.25');

  await page.getByText('Save as a preset').click();
  await reviewer.type('Preset name', 'geckos');
  await expect(page.getByRole('radio', { name: 'geckos' })).toBeChecked();
  await page.getByRole('radio', { name: 'fast' }).check();
  await expect(detectorField(page)).not.toHaveValue('my-pets');
  await reviewer.startAnalysis('geckos');
  await reviewer.expectJobsDone(1);
  expect(await server.http.listJobs()).toMatchObject([{ settings: { model: { name: 'my-pets' } } }]);
  await expect(reviewer.tracks).toHaveText([/gecko/]);
});

test("a refusal is shown in the server's words, and labels can then be given", async ({ app, page, server }) => {
  const refusal = await page.request.put(server.http.urls.detector('bare'), { data: tinyDetector() });
  const { message } = (await refusal.json()) as { message: string };
  await chooseOnnx(page, 'bare.onnx', tinyDetector());
  await app.button('Upload').click();
  await expect(page.getByRole('alert')).toHaveText(message);

  await page.getByLabel('Labels').fill('<b>nut</b>\nbolt & co');
  await app.button('Upload').click();
  await expect(cardOf(page, 'bare')).toContainText('<b>nut</b>, bolt & co');
});

test('a detector is replaced or deleted only after asking', async ({ app, page, server }) => {
  const pets = async () => (await server.http.listDetectors()).find(({ name }) => name === 'pets');
  await savePets(server);
  await chooseOnnx(page, 'pets.onnx', tinyDetector(['ant', 'bee']));
  await app.button('Upload').click();
  await app.button('Keep').click();
  expect(await pets()).toMatchObject({ labels: ['cat', 'gecko'] });
  await app.button('Upload').click();
  await app.button('Replace').click();
  await expect(cardOf(page, 'pets')).toContainText('ant, bee');

  await expect(app.button(/^Delete /)).toHaveCount(1);
  await app.button('Delete pets').click();
  await app.button('Keep').click();
  expect(await pets()).toBeDefined();
  await app.button('Delete pets').click();
  await app.button('Delete').click();
  await expect(cardOf(page, 'pets')).toBeHidden();
  expect(await pets()).toBeUndefined();
});

test('a live source changes its detector, and keeps the labels that the new one has', async ({
  app,
  page,
  server,
  ballClip,
}) => {
  await savePets(server);
  await asProgram(server, (socket) =>
    socket.request('live.open', { name: 'Hall', media: ballClip.id, loop: true, labels: ['cat', 'dog'] }),
  );
  await page.goto(`${server.url}/#/live/Hall`);
  await detectorField(page).selectOption('pets');
  await expect.poll(() => server.http.listLive()).toMatchObject([{ model: 'pets', labels: ['cat'], threshold: 0.25 }]);
  await expect.poll(() => suggestedLabels(page)).toEqual(['cat', 'gecko']);
  await app.button('Remove cat').click();
  await expect(page.getByRole('region', { name: 'Objects' })).toContainText('gecko');

  await server.http.deleteDetector('pets');
  await page.reload();
  await expect(detectorField(page).locator(':checked')).toHaveText('pets (deleted)');
});

test('a view-only token sees the detectors, and is offered no change', async ({ server, visit }) => {
  await server.startWithTokens();
  await savePets(server);
  const { page } = await visit(`${server.url}/#token=${TOKENS.view}`);
  await page.getByRole('link', { name: 'Detectors' }).click();
  await expect(cardOf(page, 'pets')).toBeVisible();
  await expect(page.getByRole('button')).toHaveCount(0);
});
