import { expect } from '@playwright/test';
import { access, copyFile, mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { drawBallClip } from './support/ballClip.ts';
import { ffmpeg, photoPath } from './support/ffmpeg.ts';
import { test } from './support/fixtures.ts';
import type { Server } from './support/server.ts';

const EMPTY_LIBRARY = 'Drop a video or a photo here';

/** Starts the server with a folder to import from, which holds `astronaut.png`. */
async function shareFolder(server: Server, scratchDir: string): Promise<string> {
  const [folder, config] = [join(scratchDir, 'footage'), join(scratchDir, 'config.toml')];
  await mkdir(folder);
  await copyFile(photoPath('astronaut'), join(folder, 'astronaut.png'));
  await writeFile(config, `import_folders = ${JSON.stringify([folder])}`);
  await server.start({}, '--config', config);
  return folder;
}

test('a dropped photo opens, keeps its name as text, and is deleted after confirmation', async ({ app, page }) => {
  const name = '<b>"chat" & 🐈.png';
  await expect(page.getByText(EMPTY_LIBRARY)).toBeVisible();
  const dataTransfer = await page.evaluateHandle(
    ({ name, base64 }) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([Uint8Array.from(atob(base64), (character) => character.charCodeAt(0))], name));
      return transfer;
    },
    { name, base64: await readFile(photoPath('cat'), 'base64') },
  );
  await page.dispatchEvent('body', 'drop', { dataTransfer });
  await app.expectRestingOn(0);
  await expect(page.getByRole('heading', { name })).toBeVisible();

  await page.getByRole('link', { name: 'Library' }).click();
  await expect(page.locator('.thumbnail img')).toHaveJSProperty('naturalWidth', 320);
  await app.button(`Delete ${name}`).click();
  await app.button('Keep').click();
  await app.button(`Delete ${name}`).click();
  await app.button('Delete').click();
  await expect(page.getByText(EMPTY_LIBRARY)).toBeVisible();
});

test("a file that is not media is refused with the server's reason", async ({ app, page, server, scratchDir }) => {
  const file = join(scratchDir, 'notes.mp4');
  await writeFile(file, 'not a video');
  const refusal = await page.request.post(`${server.url}/v1/media?name=notes.mp4`, { data: await readFile(file) });
  const { message } = (await refusal.json()) as { message: string };
  await app.chooseFile(file);
  await expect(page.getByRole('alert')).toHaveText(message);
  await expect(page.getByText(EMPTY_LIBRARY)).toBeVisible();
});

test('a file is imported from a server folder, and outlives its deletion', async ({
  app,
  page,
  server,
  scratchDir,
}) => {
  const folder = await shareFolder(server, scratchDir);
  await page.reload();

  await app.button('Import from server').click();
  await app.button(/footage/).click();
  await app.button(/astronaut\.png/).click();
  await app.expectRestingOn(0);

  await page.goBack();
  await app.button('Delete astronaut.png').click();
  await app.button('Delete').click();
  await expect(page.getByText(EMPTY_LIBRARY)).toBeVisible();
  await access(join(folder, 'astronaut.png'));
});

test('a moved file is linked again from its card and from the viewer', async ({ app, page, server, scratchDir }) => {
  const folder = await shareFolder(server, scratchDir);
  await copyFile(photoPath('cat'), join(folder, 'cat.png'));
  const media = await server.http.importMedia(join(folder, 'astronaut.png'));
  const moves = [
    { from: 'astronaut.png', to: 'moved.png', href: '#/' },
    { from: 'moved.png', to: 'again.png', href: `#/media/${media.id}` },
  ];
  for (const { from, to, href } of moves) {
    await rename(join(folder, from), join(folder, to));
    await expect.poll(() => server.http.getMedia(media.id)).toMatchObject({ missing: true });
    await page.goto(`${server.url}/${href}`);
    await page.reload();
    await app.button('Find the file').click();
    await app.button(/footage/).click();
    await app.button(/^cat\.png/).click();
    await expect(page.getByRole('dialog').getByRole('alert')).toBeVisible();
    await app.button(new RegExp(`^${to}`)).click();
    await expect(page.getByRole('alert')).toHaveCount(0);
    expect(await server.http.getMedia(media.id)).toMatchObject({ missing: false });
  }
  await app.expectRestingOn(0);
});

test('a raw stream with any ending opens, and its assumed rate shows in the viewer and on its card', async ({
  app,
  page,
  scratchDir,
}) => {
  const [clip, stream] = [join(scratchDir, 'ball.mp4'), join(scratchDir, 'recorder.dat')];
  await drawBallClip(clip);
  await ffmpeg('-i', clip, '-f', 'mjpeg', stream);
  await expect(page.locator('input[type=file]')).not.toHaveAttribute('accept');
  await app.uploadAndOpen(stream);
  await expect(page.getByRole('region', { name: 'Notices' })).toContainText(/assum/);
  await expect(app.button('Play')).toBeEnabled();
  await app.goToFrame(30);

  await page.getByRole('link', { name: 'Library' }).click();
  await expect(page.getByRole('list', { name: 'Media' })).toContainText(/assum/);
});
