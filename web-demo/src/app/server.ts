import { signal } from '@preact/signals';
import { type ConnectionState, HttpClient, SocketClient } from '../client/index.ts';

export const connection = signal<ConnectionState>('connecting');
export const needsToken = signal(false);

export const http = new HttpClient({
  baseUrl: location.origin,
  onUnauthorized: () => {
    needsToken.value = true;
    socket.close();
  },
});

export const socket: SocketClient = new SocketClient({
  WebSocket,
  url: async () => {
    // A refused socket does not say why. HTTP tells if a restarted server wants a new token.
    if (connection.peek() === 'reconnecting') await http.listMedia();
    return http.urls.socket();
  },
  onState: (state) => (connection.value = state),
});
