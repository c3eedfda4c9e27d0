import { decode } from '@msgpack/msgpack';
import type { Page } from '@playwright/test';
import type { Envelope } from '../../src/client/index.ts';

/** Sits between the app and the server, and can hold a reply in mid-stream however fast the model is. */
export class TokenGate {
  /** The `op` of each request that the app has sent. */
  readonly sentOps: string[] = [];
  private tokensLeft = Infinity;
  private readonly held: (() => void)[] = [];

  /** Takes effect at the page's next load. */
  async install(page: Page): Promise<void> {
    await page.routeWebSocket(/\/v1\/ws/, (app) => {
      const server = app.connectToServer();
      app.onMessage((message) => {
        this.sentOps.push((decode(message as Buffer) as { op: string }).op);
        server.send(message);
      });
      server.onMessage((message) => {
        if (this.tokensLeft === 0) return void this.held.push(() => app.send(message));
        if ((decode(message as Buffer) as Envelope).type === 'token') this.tokensLeft--;
        app.send(message);
      });
    });
  }

  closeAfter(tokens: number): void {
    this.tokensLeft = tokens;
  }

  open(): void {
    this.tokensLeft = Infinity;
    for (const send of this.held.splice(0)) send();
  }
}
