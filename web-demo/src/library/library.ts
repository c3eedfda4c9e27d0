import { signal } from '@preact/signals';
import { http, socket } from '../app/server.ts';
import type { Media } from '../client/index.ts';
import { messageOf } from '../ui/format.ts';

/** Newest first; undefined until loaded. */
export const library = signal<Media[] | undefined>(undefined);
export const libraryFailure = signal<string | undefined>(undefined);

let running = Promise.resolve();
let queued: Promise<void> | undefined;

async function load(): Promise<void> {
  queued = undefined;
  try {
    const media = await http.listMedia();
    library.value = media.sort((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at));
    libraryFailure.value = undefined;
  } catch (error) {
    libraryFailure.value = messageOf(error);
  }
}

/** Loads run one at a time, so an old list never replaces a newer; a burst of changes shares one. */
export function refreshLibrary(): Promise<void> {
  running = queued ??= running.then(load);
  return running;
}

export function watchLibrary(): void {
  const refresh = () => void refreshLibrary();
  socket.subscribe('library', { onEvent: refresh, onGap: refresh });
}
