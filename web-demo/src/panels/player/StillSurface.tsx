import { effect, untracked } from '@preact/signals';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Media } from '../../client/index.ts';
import type { Playhead } from '../../state/player/playhead.ts';
import { connection, http } from '../../state/server/server.ts';
import { Failure } from '../../ui/Callout.tsx';
import { fitScale } from './fitScale.ts';

async function loadStill(media: Media, frame: number): Promise<HTMLImageElement> {
  const image = new Image();
  image.alt = `${media.name}, frame ${frame}`;
  const scale = fitScale(media.width, media.height);
  image.src = http.urls.frame(media, frame, { widthPx: scale < 1 ? Math.ceil(media.width * scale) : undefined });
  await image.decode();
  return image;
}

/** The server's picture of the wanted frame, whenever `<video>` cannot show that frame. */
export function StillSurface({ media, playhead }: { media: Media; playhead: Playhead }) {
  const holder = useRef<HTMLDivElement>(null);
  const [failure, setFailure] = useState<string>();
  const [retries, setRetries] = useState(0);

  useLayoutEffect(() => {
    const { needsStill, wantedFrame, stillFrame } = playhead;
    let loading = false;
    let stopped = false;

    // One load at a time, always of the newest wish, so that scrubbing builds no queue.
    const catchUp = async () => {
      if (loading) return;
      loading = true;
      try {
        while (!stopped && needsStill.value && stillFrame.value !== wantedFrame.value) {
          const frame = wantedFrame.value;
          const image = await loadStill(media, frame);
          if (stopped || !needsStill.value) break;
          // The decoded picture and its number change together, before the next paint.
          holder.current?.replaceChildren(image);
          stillFrame.value = frame;
        }
      } catch {
        setFailure('The server could not deliver this frame.');
      }
      loading = false;
    };

    const stop = effect(() => {
      setFailure(undefined);
      const isBehind = needsStill.value && stillFrame.value !== wantedFrame.value;
      if (isBehind) untracked(() => void catchUp());
    });
    return () => {
      stopped = true;
      stop();
    };
  }, [playhead, retries, connection.value, media.missing]);

  return (
    <>
      <div ref={holder} class="still" hidden={playhead.stillFrame.value === null} />
      <Failure message={failure} onRetry={() => setRetries(retries + 1)} />
    </>
  );
}
