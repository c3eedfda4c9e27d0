import { expect } from '@playwright/test';
import { readFile } from 'node:fs/promises';
import { HttpClient } from '../src/client/index.ts';
import { photoPath } from './support/ffmpeg.ts';
import { test } from './support/fixtures.ts';

const TOKEN = 'a-token-for-the-browser-tests';

test("the app reconnects after a restart, and hears of another client's upload", async ({ app, page, server }) => {
  await server.stop();
  await expect(app.connection).toHaveText('Reconnecting…');
  await server.start();
  await expect(app.connection).toHaveText('Connected');

  const photo = new Blob([new Uint8Array(await readFile(photoPath('rocket')))]);
  await new HttpClient({ baseUrl: server.url }).uploadMedia('rocket.png', photo);
  await expect(page.getByRole('link', { name: 'rocket.png' })).toBeVisible();
});

test('a server that wants a token gets it from the form', async ({ app, page, server }) => {
  await server.start('--token', TOKEN);
  await page.getByLabel('Access token').fill('wrong');
  await app.button('Sign in').click();
  await expect(page.getByRole('alert')).toBeVisible();

  await page.getByLabel('Access token').fill(TOKEN);
  await app.button('Sign in').click();
  await expect(app.connection).toHaveText('Connected');
  await app.uploadAndOpen(photoPath('coffee'));
});

test('the printed link signs in, and its token leaves the address bar', async ({ app, page, server }) => {
  await page.goto('about:blank');
  await server.start('--token', TOKEN);
  await page.goto(`${server.url}/#token=${TOKEN}`);
  await expect(app.connection).toHaveText('Connected');
  expect(page.url()).not.toContain(TOKEN);
  await page.reload();
  await expect(app.connection).toHaveText('Connected');
});
