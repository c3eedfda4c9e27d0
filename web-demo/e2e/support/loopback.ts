import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';

/** On a free port. Gives the origin. */
export async function listenOnLoopback(server: Server): Promise<string> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** A link to the server that can be cut, as a network's can, while the server runs on. */
export class Link {
  private readonly sockets = new Set<Socket>();
  private readonly relay = createServer((near) => {
    const far = connect(Number(new URL(this.serverUrl).port), '127.0.0.1');
    near.pipe(far).pipe(near);
    for (const socket of [near, far]) {
      this.sockets.add(socket);
      socket.on('error', () => [near, far].forEach((end) => end.destroy()));
    }
  });

  constructor(private readonly serverUrl: string) {}

  open(): Promise<string> {
    return listenOnLoopback(this.relay);
  }

  cut(): void {
    for (const socket of this.sockets) socket.destroy();
    this.sockets.clear();
  }

  close(): void {
    this.cut();
    this.relay.close();
  }
}
