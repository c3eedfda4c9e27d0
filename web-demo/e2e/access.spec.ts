import { expect } from '@playwright/test';
import { createServer } from 'node:http';
import { join } from 'node:path';
import WebSocket from 'ws';
import { connect, HttpClient, type WireError } from '../src/client/index.ts';
import { App } from './support/app.ts';
import { test } from './support/fixtures.ts';
import { LivePage } from './support/livePage.ts';
import { listenOnLoopback } from './support/loopback.ts';
import { Reviewer } from './support/reviewer.ts';
import { drawSceneClip, SCENE } from './support/sceneClip.ts';
import { type Server, TOKENS } from './support/server.ts';
import { Traffic } from './support/traffic.ts';

const MARKUP = '<img src=x onerror=alert(1)>';

async function uploadCat(server: Server, folder: string, name?: string) {
  const clip = join(folder, 'cat.mp4');
  await drawSceneClip(clip, 25, 0);
  return server.upload(clip, name);
}

/** Runs in the page. Sends requests on a new socket, and gives its greeting and their replies. */
function converse({ url, requests }: { url: string; requests: object[] }) {
  type Message = { type: string; id?: number } & Partial<WireError>;
  return new Promise<Message[] | 'refused'>((resolve) => {
    const socket = new window.WebSocket(url);
    const messages: Message[] = [];
    socket.onerror = () => resolve('refused');
    socket.onopen = () => requests.forEach((request, id) => socket.send(JSON.stringify({ id, ...request })));
    socket.onmessage = ({ data }: MessageEvent<string>) => {
      messages.push(JSON.parse(data) as Message);
      if (messages.length > requests.length) resolve(messages.sort((a, b) => (a.id ?? -1) - (b.id ?? -1)));
    };
  });
}

test('a page on another origin uses the socket and video with a view-only ticket', async ({
  page,
  server,
  scratchDir,
}) => {
  const site = () =>
    createServer((_, response) => response.setHeader('Content-Type', 'text/html').end('<video muted></video>'));
  const [allowed, stranger] = [site(), site()];
  try {
    const origin = await listenOnLoopback(allowed);
    await server.startWithTokens({ FRAMEWIRE_ALLOWED_ORIGINS: origin });
    const media = await uploadCat(server, scratchDir);
    const urls = await new HttpClient({ baseUrl: server.url, token: TOKENS.view }).ticketedUrls();
    await page.goto(origin);

    const requests = [
      { op: 'subscribe', topic: 'library' },
      { op: 'publish', topic: 'app/news', data: 1 },
    ];
    expect(await page.evaluate(converse, { url: urls.socket(), requests })).toMatchObject([
      { type: 'hello', role: 'view' },
      { type: 'done' },
      { type: 'failed', code: 'forbidden' },
    ]);

    const video = page.locator('video');
    const play = (url: string) =>
      video.evaluate(
        (video: HTMLVideoElement, src) => Object.assign(video, { src, crossOrigin: 'anonymous' }).play(),
        url,
      );
    await play(urls.play(media));
    await expect(video).toHaveJSProperty('ended', true);
    await expect(video).toHaveJSProperty('videoWidth', SCENE.widthPx);

    await test.step('neither works without the ticket, nor the socket from an origin that is not listed', async () => {
      await expect(play(server.http.urls.play(media))).rejects.toThrow('NotSupportedError');
      expect(await page.evaluate(converse, { url: server.http.urls.socket(), requests })).toBe('refused');
      await page.goto(await listenOnLoopback(stranger));
      expect(await page.evaluate(converse, { url: urls.socket(), requests })).toBe('refused');
    });
  } finally {
    for (const site of [allowed, stranger]) {
      site.close();
      site.closeAllConnections();
    }
  }
});

test('a viewer sees everything, as text, and is offered nothing that would be refused', async ({
  page,
  server,
  scratchDir,
}) => {
  await server.startWithTokens();
  const { id: media } = await uploadCat(server, scratchDir, `${MARKUP}.mp4`);
  const { socket } = await connect({ baseUrl: server.url, token: TOKENS.full, WebSocket });
  try {
    await socket.request('analyze', { media, preset: 'fast' });
    await server.http.saveAnnotation(media, { kind: 'event', label: MARKUP, first: 0, last: 5 });
    await socket.request('live.open', { name: MARKUP, media, loop: true });
    await expect.poll(() => server.http.listLive()).toMatchObject([{ state: 'online' }]);
    await socket.request('live.follow', { name: MARKUP, points: [{ x: 250, y: 160, label: 1 }], label: MARKUP });
  } finally {
    socket.close();
  }
  const traffic = new Traffic(page);
  const refused: string[] = [];
  page.on('response', (response) => response.status() === 403 && refused.push(response.url()));
  await page.goto(`${server.url}/#token=${TOKENS.view}`);
  const app = new App(page);
  const [live, reviewer] = [new LivePage(app), new Reviewer(app)];
  const buttons = page.getByRole('main').getByRole('button');
  await expect(page.getByRole('banner')).toContainText('View only');

  await test.step('live', async () => {
    await live.openWall();
    await expect(live.tiles).toContainText(MARKUP);
    await expect(buttons).toHaveCount(0);
    await live.tiles.getByRole('link').click();
    await expect(live.objects.filter({ hasText: MARKUP })).toHaveCount(1);
    await expect(page.getByRole('figure')).toContainText('cat 1');
    await app.press({ x: 0.5, y: 0.5 });
    await expect(page.getByRole('main').locator('button, input, select, img')).toHaveCount(0);
  });

  await test.step('jobs', async () => {
    await page.getByRole('link', { name: 'Jobs' }).click();
    await expect(page.getByRole('list', { name: 'Finished' })).toContainText(MARKUP);
    await expect(buttons).toHaveCount(1);
    await expect(buttons).toHaveAccessibleName('Counts');
  });

  await test.step('the library and the viewer', async () => {
    await page.getByRole('link', { name: 'Library' }).click();
    await expect(page.getByRole('list', { name: 'Media' })).toContainText(MARKUP);
    await expect(buttons).toHaveCount(0);
    await page.getByRole('link', { name: MARKUP }).click();
    await expect(page.getByRole('tab')).toHaveText(['Tracks', 'Annotations', 'Details']);
    await reviewer.tracks.getByRole('button', { name: /cat/ }).click();
    await app.press({ x: 0.1, y: 0.1 }, { x: 0.5, y: 0.5 });
    for (const key of ['Delete', 'Control+z']) await page.keyboard.press(key);
    await expect(app.button(/Analyze|Undo|Delete|Split|Add box|Save/)).toHaveCount(0);
    await reviewer.openTab('Annotations');
    await expect(page.getByRole('tabpanel').getByRole('button')).toContainText([MARKUP]);
    expect(await reviewer.export('Tracks CSV')).toContain('cat');
  });

  expect([...traffic.sentOps].filter((op) => op !== 'ping').sort()).toEqual(['subscribe', 'unsubscribe']);
  expect(refused).toEqual([]);

  await test.step('the full token, in the same tab, brings the controls back', async () => {
    await page.goto(`${server.url}/#token=${TOKENS.full}`);
    await expect(app.button('Upload files')).toBeVisible();
    await expect(page.getByRole('banner')).not.toContainText('View only');
  });
});
