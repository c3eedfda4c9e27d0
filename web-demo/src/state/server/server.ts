import { batch, signal } from '@preact/signals';
import { type ConnectionState, HttpClient, SocketClient } from '../../client/index.ts';

export const connection = signal<ConnectionState>('connecting');
export const needsToken = signal(false);
/** The server refuses every change and every model, so the app does not offer them. */
export const isViewOnly = signal(false);

export const http = new HttpClient({
  baseUrl: location.origin,
  onUnauthorized: () => {
    needsToken.value = true;
    socket.close();
  },
});

/** A small request that sets `needsToken` if the server refuses it. */
export async function checkAccess(): Promise<void> {
  await http.listMedia({ limit: 1 });
}

export const socket: SocketClient = new SocketClient({
  WebSocket,
  url: async () => {
    // A refused socket does not say why. HTTP tells if a restarted server wants a new token.
    if (connection.peek() === 'reconnecting') await checkAccess();
    return http.urls.socket();
  },
  onState: (state) =>
    batch(() => {
      isViewOnly.value = socket.role === 'view';
      connection.value = state;
    }),
});
