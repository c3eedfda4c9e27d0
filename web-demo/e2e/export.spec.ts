import { expect } from '@playwright/test';
import { readFile } from 'node:fs/promises';
import { asProgram, drawLayer, openFromLibrary } from './support/drawnLayer.ts';
import { test } from './support/fixtures.ts';
import { Reviewer } from './support/reviewer.ts';
import { smoothMaskAt } from './support/shapes.ts';

test('a refused export says why and downloads nothing, and boxes can be left out', async ({
  app,
  page,
  server,
  ballClip,
}) => {
  const layer = await drawLayer(server, ballClip, { cat: [0] });
  await openFromLibrary(app, ballClip);
  const downloads: string[] = [];
  page.on('download', (download) => downloads.push(download.suggestedFilename()));
  await app.button('Export').click();
  await page.getByText('PNG masks', { exact: true }).click();
  await expect(page.getByRole('alert')).toHaveText(/^[A-Z][^`]*mask[^`]*$/);

  const mask = { layer, frame: 0, label: 'ball', ...smoothMaskAt(ballClip, 0, 0) };
  await asProgram(server, (socket) => socket.request('object.set', mask));
  await page.getByText('YOLO segments').click();
  await app.button('Export without them').click();
  await expect.poll(() => downloads).toEqual([expect.stringMatching(/\.zip$/)]);
});

test('a typed or marked range is exported, also as ground truth', async ({ app, page, server, ballClip }) => {
  await drawLayer(server, ballClip, { cat: [0, 1, 2, 3, 4] });
  await openFromLibrary(app, ballClip);
  const reviewer = new Reviewer(app);
  const exportedFrames = async () => {
    const text = await readFile(await (await reviewer.chooseFormat('JSON Lines')).path(), 'utf8');
    return text.match(/(?<="frame":)\d+/g)?.map(Number);
  };
  await app.goToFrame(2);
  await page.keyboard.press('i');
  await app.button('Export').click();
  expect(await exportedFrames()).toEqual([0, 1, 2, 3, 4]);
  await app.button('Use the marked range').click();
  await page.getByLabel('To frame').fill('3');
  expect(await exportedFrames()).toEqual([2, 3]);
  expect((await reviewer.chooseFormat('MOT ground truth')).suggestedFilename()).toMatch(/\.zip$/);
});
