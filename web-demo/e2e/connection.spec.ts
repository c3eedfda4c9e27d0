import { expect } from '@playwright/test';
import { photoPath } from './support/ffmpeg.ts';
import { test } from './support/fixtures.ts';
import { TOKENS } from './support/server.ts';

test("the app reconnects after a restart, and hears of another client's upload", async ({ app, page, server }) => {
  await server.stop();
  await expect(app.connection).toHaveText('Reconnecting…');
  await server.start();
  await expect(app.connection).toHaveText('Connected');

  await server.upload(photoPath('rocket'));
  await expect(page.getByRole('link', { name: 'rocket.png' })).toBeVisible();
});

test('a server that wants a token gets it from the form', async ({ app, page, server }) => {
  await server.startWithTokens();
  await page.getByLabel('Access token').fill('wrong');
  await app.button('Sign in').click();
  await expect(page.getByRole('alert')).toBeVisible();

  await page.getByLabel('Access token').fill(TOKENS.full);
  await app.button('Sign in').click();
  await expect(app.connection).toHaveText('Connected');
  await app.uploadAndOpen(photoPath('coffee'));
});

test('the printed link signs in, and its token leaves the address bar', async ({ app, page, server }) => {
  await page.goto('about:blank');
  await server.startWithTokens();
  await page.goto(`${server.url}/#token=${TOKENS.full}`);
  await expect(app.connection).toHaveText('Connected');
  expect(page.url()).not.toContain(TOKENS.full);
  await page.reload();
  await expect(app.connection).toHaveText('Connected');
});
