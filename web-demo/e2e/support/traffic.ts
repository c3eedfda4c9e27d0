import { decode } from '@msgpack/msgpack';
import type { Page } from '@playwright/test';
import type { Envelope } from '../../src/client/index.ts';

/** Notes what crosses the sockets that a page opens from now on, and changes none of it. */
export class Traffic {
  readonly sentOps = new Set<string>();
  private readonly receivedTypes: string[] = [];

  constructor(page: Page) {
    page.on('websocket', (socket) => {
      socket.on('framesent', ({ payload }) => this.sentOps.add((decode(payload as Buffer) as { op: string }).op));
      socket.on('framereceived', ({ payload }) =>
        this.receivedTypes.push((decode(payload as Buffer) as Envelope).type),
      );
    });
  }

  received(type: string): number {
    return this.receivedTypes.filter((other) => other === type).length;
  }
}
