import { expect, type Page } from '@playwright/test';
import { join } from 'node:path';
import type { Media } from '../src/client/index.ts';
import { App, FIRST_MASK_LIMIT_MS } from './support/app.ts';
import { ballAt } from './support/ballClip.ts';
import { drawLayer, openFromLibrary } from './support/drawnLayer.ts';
import { photoPath } from './support/ffmpeg.ts';
import { test } from './support/fixtures.ts';
import { Reviewer } from './support/reviewer.ts';
import { Server } from './support/server.ts';
import { TokenGate } from './support/tokenGate.ts';

test.describe.configure({ timeout: FIRST_MASK_LIMIT_MS });

/** Leaves a tab of the side panel in every way that there is, and checks it after each return. */
async function expectKept(app: App, media: Media, tab: string, check: () => Promise<void>): Promise<void> {
  const reviewer = new Reviewer(app);
  const ways = {
    'another tab': () => reviewer.openTab('Details'),
    'another page': () => openFromLibrary(app, media),
    'a reload': () => app.page.reload(),
  };
  for (const [way, leave] of Object.entries(ways)) {
    await test.step(`after ${way}`, async () => {
      await leave();
      await reviewer.openTab(tab);
      await check();
    });
  }
}

const field = (page: Page, label: string) => page.getByLabel(label, { exact: true });

test('added objects, a clicked mask and typed labels are kept', async ({ app, page, ballClip }) => {
  await openFromLibrary(app, ballClip);
  const objectsOn = (page: Page) => page.getByRole('list', { name: 'Objects' }).getByRole('listitem');
  await app.goToFrame(8);
  await app.clickMask(ballAt(8).centre);
  await new Reviewer(app).type('Object label', 'ball');
  await app.clickMask({ x: 0.5, y: 0.6 });
  await field(page, 'Object label').fill('rock');
  await field(page, 'Label of a new track').fill('tow');

  await expectKept(app, ballClip, 'Mask', async () => {
    await expect(objectsOn(page)).toHaveText([/ball.*Frame 8/]);
    await expect(field(page, 'Object label')).toHaveValue('rock');
    await expect(field(page, 'Label of a new track')).toHaveValue('tow');
    await expect(app.overlay).toHaveAttribute('data-mask', 'final');
  });

  const other = await page.context().newPage();
  await other.goto(page.url());
  await expect(objectsOn(other)).toHaveText([/ball/]);
  await new App(other).button('Remove ball').click();
  await expect(objectsOn(page)).toHaveCount(0);
});

test('an annotation being edited is kept, and not replaced unasked', async ({ app, page, server, ballClip }) => {
  for (const label of ['glare', 'blur'])
    await server.http.saveAnnotation(ballClip.id, { kind: 'event', label, first: 3, last: 9 });
  await openFromLibrary(app, ballClip);
  await new Reviewer(app).openTab('Annotations');
  await app.button('Edit glare').click();
  await field(page, 'Note').fill('the sun');
  await field(page, 'To frame').fill('12');

  await expectKept(app, ballClip, 'Annotations', () => expect(field(page, 'Note')).toHaveValue('the sun'));
  await app.button('Edit blur').click();
  await app.button('Keep').click();
  await app.button('Save annotation').click();
  await expect(field(page, 'Note')).toHaveValue('');
  const annotations = await server.http.listAnnotations(ballClip.id);
  expect(annotations).toHaveLength(2);
  expect(annotations.find(({ label }) => label === 'glare')).toMatchObject({ note: 'the sun', first: 3, last: 12 });
});

test('a chat is kept, with a reply that a reload cut short', async ({ app, page, ballClip }) => {
  const gate = new TokenGate();
  await gate.install(page);
  await page.reload();
  await openFromLibrary(app, ballClip);
  const reviewer = new Reviewer(app);
  const turn = page.getByRole('article');
  await reviewer.openTab('Chat');
  gate.closeAfter(2);
  await reviewer.type('Question', 'Describe the picture in detail.');
  await expect(turn.locator('.reply')).not.toBeEmpty({ timeout: FIRST_MASK_LIMIT_MS });
  await field(page, 'Question').fill('And the');
  await page.reload();
  gate.open();

  await expectKept(app, ballClip, 'Chat', async () => {
    await expect(turn).toHaveText(/in detail\..+Stopped/);
    await expect(field(page, 'Question')).toHaveValue('And the');
  });
});

test('two servers on one host keep their drafts and sign-ins apart', async ({ app, page, server, scratchDir }) => {
  const second = new Server(join(scratchDir, 'second'));
  const servers = [server, second];
  try {
    for (const [index, each] of servers.entries()) {
      await each.start();
      const media = await each.upload(photoPath('cat'));
      await each.start({ FRAMEWIRE_TOKEN: `the-token-of-server-${index}` });
      await page.goto(`${each.url}/#token=the-token-of-server-${index}`);
      await openFromLibrary(app, media);
      await new Reviewer(app).openTab('Annotations');
      await expect(field(page, 'Note')).toHaveValue('');
      await field(page, 'Note').fill(each.url);
    }
    for (const { url } of servers) {
      await page.goto(url);
      await page.getByRole('link', { name: 'cat.png' }).click();
      await expect(field(page, 'Note')).toHaveValue(url);
    }
  } finally {
    await second.stop();
  }
});

test('an exclusion being written for one track is still for that track after a reload', async ({
  app,
  page,
  server,
  ballClip,
}) => {
  const layer = await drawLayer(server, ballClip, { cat: [0] });
  await openFromLibrary(app, ballClip);
  const reviewer = new Reviewer(app);
  await reviewer.tracks.getByRole('button').click();
  await reviewer.openTab('Annotations');
  await page.getByLabel('Kind').selectOption('exclude');
  await page.getByLabel('Only for cat 1').check();
  await page.reload();
  await reviewer.openTab('Annotations');
  await reviewer.type('Annotation label', 'blurred');
  await expect
    .poll(() => server.http.listAnnotations(ballClip.id))
    .toMatchObject([{ kind: 'exclude', layer, track: 1 }]);
});
