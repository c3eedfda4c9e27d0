import { type ReadonlySignal, type Signal, useComputed, useSignal, useSignalEffect } from '@preact/signals';
import type { LivePicture } from '../../client/index.ts';
import { findCamera } from '../../state/camera/cameras.ts';
import type { Shot } from '../../state/live/shot.ts';
import { socket } from '../../state/server/server.ts';
import { isPageVisible } from '../../ui/pageVisible.ts';
import { newestOnly } from './newestOnly.ts';

function watchPictures(name: string, shot: Signal<Shot | undefined>): () => void {
  let shown: ImageBitmap | undefined;
  let isWatching = true;
  const show = newestOnly(async ({ image, time }: LivePicture) => {
    const bitmap = await createImageBitmap(new Blob([image as Uint8Array<ArrayBuffer>], { type: 'image/jpeg' }));
    if (!isWatching) return bitmap.close();
    const { width, height } = bitmap;
    shot.value = { image: bitmap, width, height, timeSecs: time, shownAtMs: performance.now() };
    // The garbage collector does not see how large they are.
    shown?.close();
    shown = bitmap;
  });
  const unsubscribe = socket.subscribe(`live/${name}/picture`, {
    onEvent: (event) => event.type === 'picture' && show(event),
  });
  return () => {
    isWatching = false;
    unsubscribe();
  };
}

/** A source's newest picture. It is fetched only while it can be seen, and never for this page's own camera. */
export function useShot(name: string, isInView: ReadonlySignal<boolean>): ReadonlySignal<Shot | undefined> {
  const received = useSignal<Shot | undefined>(undefined);
  const camera = useComputed(() => findCamera(name));
  useSignalEffect(() => {
    if (!camera.value && isPageVisible.value && isInView.value) return watchPictures(name, received);
  });
  return useComputed(() => (camera.value?.shot ?? received).value);
}
