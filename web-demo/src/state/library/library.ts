import { computed } from '@preact/signals';
import { FrameTimes, type Media } from '../../client/index.ts';
import { RemoteList } from '../server/remoteList.ts';
import { connection, http, socket } from '../server/server.ts';

const remote = new RemoteList<Media>({ list: (page) => http.listMedia(page), get: (id) => http.getMedia(id) });

/** What has been loaded so far, newest first. */
export const library = computed(() =>
  [...remote.byId.value.values()].sort((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at)),
);
export const isLibraryComplete = remote.isComplete;
export const libraryFailure = remote.failure;
export const refreshLibrary = remote.refresh;
export const refreshMedia = remote.refreshItem;

export function findMedia(id: string | undefined): Media | undefined {
  return id === undefined ? undefined : remote.byId.value.get(id);
}

export async function loadFrameTimes(media: Media): Promise<FrameTimes> {
  return new FrameTimes(await http.frameTimesSecs(media), media.duration);
}

export function watchLibrary(): void {
  socket.subscribe('library', {
    onEvent: (event) => event.type === 'changed' && void refreshMedia(event.media),
    // A new subscription starts with a gap, so this is the first load too.
    onGap: () => void refreshLibrary(),
  });
  connection.subscribe((state) => {
    // Behind a proxy that refuses sockets, no subscription ever starts.
    const hasNoSocket = state === 'reconnecting' && !isLibraryComplete.peek();
    // A subscription that resumes reports no gap, though a request may have failed meanwhile.
    const canRecover = state === 'open' && libraryFailure.peek() !== undefined;
    if (hasNoSocket || canRecover) void refreshLibrary();
  });
}
