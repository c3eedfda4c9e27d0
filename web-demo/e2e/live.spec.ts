import { expect } from '@playwright/test';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { FIRST_MASK_LIMIT_MS } from './support/app.ts';
import { test } from './support/fixtures.ts';
import { LivePage } from './support/livePage.ts';
import { listenOnLoopback } from './support/loopback.ts';
import { Reviewer } from './support/reviewer.ts';
import { drawSceneClip, drawSwayClip } from './support/sceneClip.ts';
import { Traffic } from './support/traffic.ts';

const MARKUP = '<img src=x onerror=alert(1)> 100% #1?';

test('replays fill the wall, and one is tuned, followed and questioned', async ({ app, page, server, scratchDir }) => {
  const [sway, cat] = [join(scratchDir, 'sway.mp4'), join(scratchDir, 'cat.mp4')];
  await Promise.all([drawSwayClip(sway), drawSceneClip(cat, 25, 0)]);
  await Promise.all([server.upload(sway), server.upload(cat)]);
  const traffic = new Traffic(page);
  await page.reload();
  const [live, reviewer] = [new LivePage(app), new Reviewer(app)];
  const replay = async (video: string, name: string) => {
    await live.openWall();
    await app.button('Replay a video').click();
    await page.getByRole('combobox', { name: 'Video' }).selectOption(video);
    await live.nameAndOpen(name, 'Start replay');
  };

  await test.step('the box moves between results', async () => {
    await replay('sway.mp4', 'Hall');
    await reviewer.type('Look for', 'person');
    await expect(live.objects).toHaveText([/person/]);
    const resultsBefore = traffic.received('result');
    const places = new Set((await live.expectBoxOnPerson()).map(({ drawnXPx }) => drawnXPx));
    expect(places.size).toBeGreaterThan(traffic.received('result') - resultsBefore + 5);
  });

  await test.step('the wall shows each source with its own objects, and a name stays text', async () => {
    await replay('cat.mp4', MARKUP);
    await live.openWall();
    await expect(live.tiles).toHaveCount(2);
    await expect(live.tiles.filter({ hasText: 'Hall' })).toContainText('person 1');
    await expect(live.tiles.filter({ hasText: MARKUP })).toContainText('cat 1');
    await expect(page.locator('main img')).toHaveCount(0);
    await page.getByRole('link', { name: 'Hall' }).click();
    await app.button('Close').click();
    await expect(page.getByRole('heading', { level: 1 })).toHaveText('Hall is not live');
    await live.openWall();
    await live.tiles.getByRole('link', { name: MARKUP }).click();
  });

  await test.step('settings change while it runs', async () => {
    await expect(live.objects.filter({ hasText: 'cat' })).toHaveCount(1);
    await reviewer.type('Look for', 'person');
    await expect(live.objects).toHaveText(['Nothing is in view.']);
    await page.getByLabel('Threshold').fill('0.9');
    await expect.poll(() => server.http.listLive()).toMatchObject([{ threshold: 0.9, labels: ['person'] }]);
  });

  await test.step('a click follows a mask, and so does the keyboard', async () => {
    const byClick = () => app.press({ x: 0.4, y: 0.4 });
    const byKeys = () => page.getByRole('application').press('Enter');
    for (const choose of [byClick, byKeys]) {
      await choose();
      await expect.poll(() => live.tintedShare()).toBeGreaterThan(0.002);
      await app.button(/^Unfollow/).click();
      await expect.poll(() => live.tintedShare()).toBe(0);
    }
  });

  await test.step('a standing question is answered, until it is stopped', async () => {
    // A short answer is a draft too briefly for polling to see it.
    const drafts = await page.evaluateHandle(() => {
      const texts: string[] = [];
      const note = () => texts.push(document.querySelector('.live-draft')?.textContent ?? '');
      new MutationObserver(note).observe(document.body, { subtree: true, childList: true, characterData: true });
      return texts;
    });
    await reviewer.type('Standing question', 'What animal is this?');
    const answer = page.locator('.live-answer');
    await expect(answer).toContainText(/\bcat\b/i, { timeout: FIRST_MASK_LIMIT_MS });
    const [firstDraft] = (await drafts.jsonValue()).filter(Boolean);
    expect((await answer.innerText()).slice(0, firstDraft?.length)).toBe(firstDraft);
    await app.button('Stop').click();
    await expect(answer).toBeHidden();
    expect((await server.http.listLive())[0]?.question).toBeFalsy();
  });
});

test('an RTSP camera is refused unless its host is allowed, and shown offline without its password', async ({
  app,
  page,
  server,
}) => {
  const hangsUp = createServer((socket) => socket.destroy());
  const { host } = new URL(await listenOnLoopback(hangsUp));
  try {
    const live = new LivePage(app);
    await live.openWall();
    await app.button('Add RTSP camera').click();
    await page.getByLabel('Address').fill(`rtsp://guard:hunter2@${host}/yard`);
    await app.button('Add camera').click();
    await expect(page.getByRole('alert')).toContainText('live_hosts');

    await server.stop();
    await expect(app.connection).toHaveText('Reconnecting…');
    await server.start({ FRAMEWIRE_LIVE_HOSTS: '127.0.0.1' });
    await expect(app.connection).toHaveText('Connected');
    await live.nameAndOpen('Yard', 'Add camera');
    await expect(page.getByRole('main')).toContainText('No signal');
    await expect(page.getByRole('main')).toContainText(`rtsp://${host}/…`);
    expect(await page.content()).not.toContain('hunter2');
  } finally {
    hangsUp.close();
  }
});
