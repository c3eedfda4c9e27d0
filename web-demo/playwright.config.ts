import { defineConfig } from '@playwright/test';
import { findChromium, QUIET_NETWORK_FLAGS } from './e2e/support/chromium.ts';

export default defineConfig({
  testDir: 'e2e',
  workers: 1,
  forbidOnly: true,
  reporter: 'list',
  timeout: 180_000,
  expect: { timeout: 30_000 },
  use: {
    viewport: { width: 1280, height: 800 },
    actionTimeout: 30_000,
    screenshot: 'only-on-failure',
    launchOptions: { executablePath: findChromium(), args: QUIET_NETWORK_FLAGS },
  },
  projects: [
    { name: 'e2e', testMatch: '*.spec.ts' },
    { name: 'screenshot', testMatch: 'screenshot.ts' },
  ],
});
