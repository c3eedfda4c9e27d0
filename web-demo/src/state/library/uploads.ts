import { signal } from '@preact/signals';
import type { Media } from '../../client/index.ts';
import { messageOf } from '../../ui/format.ts';
import { route, viewerHref } from '../browser/route.ts';
import { sendFile } from '../server/sendFile.ts';
import { http } from '../server/server.ts';
import { refreshMedia } from './library.ts';

export const uploads = signal<Upload[]>([]);

export class Upload {
  /** Undefined while it waits its turn. */
  readonly sentBytes = signal<number | undefined>(undefined);
  readonly failure = signal<string | undefined>(undefined);
  private readonly abort = new AbortController();

  constructor(readonly file: File) {}

  /** Resolves with the new media's id, or with nothing if it failed. */
  async send(): Promise<string | undefined> {
    try {
      this.sentBytes.value = 0;
      const media = await sendFile<Media>(this.file, {
        method: 'POST',
        url: http.urls.upload(this.file.name),
        signal: this.abort.signal,
        onSent: (bytes) => (this.sentBytes.value = bytes),
      });
      await refreshMedia(media.id);
      this.dismiss();
      return media.id;
    } catch (error) {
      this.failure.value = messageOf(error);
    }
  }

  dismiss(): void {
    this.abort.abort();
    uploads.value = uploads.value.filter((upload) => upload !== this);
  }
}

// One at a time: browsers allow six connections to a host, and playback needs some.
let queue = Promise.resolve();

/** A single file added from the library is opened, unless the user has moved on meanwhile. */
export function uploadFiles(files: File[]): void {
  const startedOn = route.value;
  for (const file of files) {
    const upload = new Upload(file);
    uploads.value = [...uploads.value, upload];
    queue = queue.then(async () => {
      const mediaId = await upload.send();
      const shouldOpen = files.length === 1 && route.value === startedOn && startedOn.page === 'library';
      if (mediaId && shouldOpen) location.hash = viewerHref(mediaId);
    });
  }
}
