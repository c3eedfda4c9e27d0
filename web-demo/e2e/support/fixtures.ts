import { test as base, expect } from '@playwright/test';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App } from './app.ts';
import { Server } from './server.ts';

interface Fixtures {
  scratchDir: string;
  server: Server;
  app: App;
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
    page.on('pageerror', (error) => problems.push(error.message));
    page.on('console', (message) => /Content.Security.Policy/.test(message.text()) && problems.push(message.text()));
    const app = new App(page);
    await page.goto(server.url);
    await expect(app.connection).toHaveText('Connected');
    await use(app);
    expect(problems).toEqual([]);
  },
});
