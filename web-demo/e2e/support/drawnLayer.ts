import WebSocket from 'ws';
import { type Box, connect, type Media, type SocketClient } from '../../src/client/index.ts';
import type { App } from './app.ts';
import { type Server, TOKENS } from './server.ts';

/** The middle of the ball clip's picture. */
export const BOX: Box = [160, 100, 480, 300];

/** Works on a socket of its own, as another caller would. */
export async function asProgram<T>(server: Server, work: (socket: SocketClient) => Promise<T>): Promise<T> {
  const { socket } = await connect({ baseUrl: server.url, token: TOKENS.full, WebSocket });
  return work(socket).finally(() => socket.close());
}

/** Makes a layer with a track for each label, which has `BOX` on the given frames. It needs no model. */
export function drawLayer(server: Server, media: Media, tracks: Record<string, number[]>): Promise<string> {
  return asProgram(server, async (socket) => {
    const { layer = '' } = await socket.request('layer.create', { media: media.id, name: 'Drawn' });
    for (const [label, frames] of Object.entries(tracks)) {
      let track: number | undefined;
      for (const frame of frames)
        ({ track } = await socket.request('object.set', { layer, frame, track, label, box: BOX }));
    }
    return layer;
  });
}

export async function openFromLibrary(app: App, { name }: Media): Promise<void> {
  await app.page.getByRole('link', { name: 'Library', exact: true }).click();
  await app.page.getByRole('link', { name }).click();
  await app.expectRestingOn(/\d/);
}
