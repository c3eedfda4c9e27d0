import { expect, type Page } from '@playwright/test';
import type { Media } from '../src/client/index.ts';
import { photoPath } from './support/ffmpeg.ts';
import { test } from './support/fixtures.ts';

const ITEMS = 5000;
const isMediaList = (url: URL) => url.pathname === '/v1/media';
const cardsOf = (page: Page) => page.getByRole('list', { name: 'Media' }).locator('li');

/** Serves a library of older copies of `newest`. Pages after the first wait for the returned function. */
async function mockLibrary(page: Page, newest: Media): Promise<() => void> {
  const copies = Array.from({ length: ITEMS - 1 }, (_, index) => ({
    ...newest,
    id: `copy${index}`,
    name: `copy ${index}.png`,
    created_at: new Date(index * 1000).toISOString(),
  }));
  const all = [...copies, newest];
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  await page.route(isMediaList, async (route) => {
    const query = new URL(route.request().url()).searchParams;
    const start = all.findIndex(({ id }) => id === query.get('after')) + 1;
    if (start > 0) await released;
    await route.fulfill({ json: all.slice(start, start + Number(query.get('limit'))) });
  });
  return release;
}

test('a large library shows its first page early, grows as it is scrolled, and is filtered', async ({
  app,
  page,
  server,
}) => {
  const cards = cardsOf(page);
  const release = await mockLibrary(page, await server.upload(photoPath('cat')));
  await page.reload();
  await expect(cards.first()).toContainText('copy 499.png');
  await expect(page.getByText('Loading the library…')).toBeVisible();
  release();
  await expect(cards.first()).toContainText('cat.png');
  await expect(page.getByText('Loading the library…')).toBeHidden();

  await expect(cards).toHaveCount(120);
  await app.button('Show more').evaluate((button) => button.scrollIntoView());
  await expect(cards).toHaveCount(240);

  await page.getByLabel('Filter by name').fill('COPY 7.');
  await expect(cards).toHaveText([/copy 7\.png/]);
  await page.getByLabel('Filter by name').fill('dog');
  await expect(page.getByText('No name contains “dog”.')).toBeVisible();
});

test('a link opens its item before the library has loaded', async ({ app, page, server }) => {
  const media = await server.upload(photoPath('cat'));
  const release = await mockLibrary(page, media);
  await page.goto(`${server.url}/#/media/${media.id}`);
  await page.reload();
  await app.expectRestingOn(0);
  release();
});

test("another client's changes are applied without listing the library again", async ({ app, page, server }) => {
  const cat = await server.upload(photoPath('cat'));
  await expect(app.button('Delete cat.png')).toBeVisible();
  await expect(page.getByText('Loading the library…')).toBeHidden();
  const listings: string[] = [];
  page.on('request', (request) => isMediaList(new URL(request.url())) && listings.push(request.url()));

  await server.upload(photoPath('rocket'));
  await server.http.deleteMedia(cat.id);
  await expect(cardsOf(page)).toHaveText([/rocket\.png/]);
  expect(listings).toEqual([]);
});
