import { FrameTimes, type Media } from '../../client/index.ts';
import { Remote } from '../server/remote.ts';
import { http, socket } from '../server/server.ts';

const remote = new Remote(async () =>
  (await http.listMedia()).sort((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at)),
);

/** Newest first; undefined until loaded. */
export const library = remote.data;
export const libraryFailure = remote.failure;
export const refreshLibrary = remote.refresh;

export function findMedia(id: string): Media | undefined {
  return library.value?.find((media) => media.id === id);
}

export async function loadFrameTimes(media: Media): Promise<FrameTimes> {
  return new FrameTimes(await http.frameTimesSecs(media), media.duration);
}

export function watchLibrary(): void {
  const refresh = () => void refreshLibrary();
  socket.subscribe('library', { onEvent: refresh, onGap: refresh });
}
