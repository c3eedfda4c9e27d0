import { defineConfig } from 'vitest/config';

export default defineConfig({
  // The server's content security policy need not allow `data:` addresses.
  build: { assetsInlineLimit: 0 },
  server: {
    // Host is passed on unchanged, so that it matches Origin and the server sees one origin.
    proxy: { '/v1': { target: process.env.SERVER_URL ?? 'http://127.0.0.1:8080', ws: true } },
  },
  test: { include: ['test/**/*.test.ts'] },
});
