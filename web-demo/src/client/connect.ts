import type { ConnectionOptions } from './connection.ts';
import { disconnectedError } from './errors.ts';
import { HttpClient, type HttpOptions } from './http.ts';
import { SocketClient, type SocketOptions } from './socket.ts';

export interface ConnectOptions extends HttpOptions, Pick<SocketOptions, 'onState'> {
  /** The global one by default. Node before 22 has none, so pass that of the `ws` package. */
  WebSocket?: ConnectionOptions['WebSocket'];
}

/**
 * Resolves once requests can be made, and rejects if the first attempt fails. After that the socket
 * reconnects by itself, until it is closed.
 */
export function connect(options: ConnectOptions): Promise<{ http: HttpClient; socket: SocketClient }> {
  return new Promise((resolve, reject) => {
    const { WebSocket = (globalThis as Pick<ConnectOptions, 'WebSocket'>).WebSocket } = options;
    if (!WebSocket) throw new TypeError('This runtime has no WebSocket. Pass one, such as that of the `ws` package.');
    const http = new HttpClient(options);
    let hasOpened = false;
    const giveUp = (error: Error) => {
      if (hasOpened) return;
      socket.close();
      reject(error);
    };
    const socket = new SocketClient({
      WebSocket,
      // A socket cannot carry the token in a browser, and does not say why it was refused. A ticket does both.
      url: async () => {
        const urls = http.ticketedUrls();
        urls.catch(giveUp);
        return (await urls).socket();
      },
      onState: (state) => {
        hasOpened ||= state === 'open';
        if (state === 'open') resolve({ http, socket });
        if (state === 'reconnecting') giveUp(disconnectedError());
        options.onState?.(state);
      },
    });
    socket.open();
  });
}
