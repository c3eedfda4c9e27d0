import { test as base, type BrowserContext, expect, type Page } from '@playwright/test';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Media } from '../../src/client/index.ts';
import { App } from './app.ts';
import { drawBallClip } from './ballClip.ts';
import { Server } from './server.ts';

interface Fixtures {
  scratchDir: string;
  server: Server;
  app: App;
  /** In the library as `ball.mp4`, and not yet open. */
  ballClip: Media;
  /** Opens an address in a browser context of its own, as another person would. */
  visit: (url: string) => Promise<App>;
}

function collectProblems(page: Page, problems: string[]): void {
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (message) => /Content.Security.Policy/.test(message.text()) && problems.push(message.text()));
}

/** Each test gets its own server with an empty library, and the app open on it. */
export const test = base.extend<Fixtures>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads dependencies from the pattern
  scratchDir: async ({}, use) => {
    const folder = await mkdtemp(join(tmpdir(), 'framewire-e2e-'));
    await use(folder);
    await rm(folder, { recursive: true });
  },

  server: async ({ scratchDir }, use, testInfo) => {
    const server = new Server(join(scratchDir, 'data'));
    try {
      await server.start();
      await use(server);
    } finally {
      await server.stop();
      await testInfo.attach('server log', { body: server.log });
    }
  },

  app: async ({ page, server }, use) => {
    const problems: string[] = [];
    collectProblems(page, problems);
    const app = new App(page);
    await page.goto(server.url);
    await expect(app.connection).toHaveText('Connected');
    await use(app);
    expect(problems).toEqual([]);
  },

  ballClip: async ({ server, scratchDir }, use) => {
    const clip = join(scratchDir, 'ball.mp4');
    await drawBallClip(clip);
    await use(await server.upload(clip));
  },

  visit: async ({ browser }, use) => {
    const problems: string[] = [];
    const contexts: BrowserContext[] = [];
    await use(async (url) => {
      const page = await browser.newPage();
      contexts.push(page.context());
      collectProblems(page, problems);
      await page.goto(url);
      return new App(page);
    });
    for (const context of contexts) await context.close();
    expect(problems).toEqual([]);
  },
});
