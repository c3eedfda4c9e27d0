import { useComputed } from '@preact/signals';
import type { ComponentChildren } from 'preact';
import { useRef } from 'preact/hooks';
import type { LiveSource } from '../../client/index.ts';
import type { Feed } from '../../state/live/feed.ts';
import type { PictureSize } from '../../state/player/pointer.ts';
import { Canvas, type Size } from '../../ui/Canvas.tsx';
import { useInView } from '../../ui/useInView.ts';
import '../player/player.css';
import { LiveOverlay } from './LiveOverlay.tsx';
import { troubleOf } from './status.ts';
import { useShot } from './useShot.ts';

const USUAL_SIZE = { width: 1280, height: 720 };

interface Props {
  source: LiveSource;
  feed: Feed;
  /** Takes the pointer, while there is a picture to point at. */
  tool?: (picture: PictureSize) => ComponentChildren;
}

/** Key it by the source's name. */
export function LivePicture({ source, feed, tool }: Props) {
  const stage = useRef<HTMLDivElement>(null);
  const shot = useShot(source.name, useInView(stage));
  // Apart, so that only a change of size renders this again.
  const shotWidth = useComputed(() => shot.value?.width).value;
  const shotHeight = useComputed(() => shot.value?.height).value;
  const width = shotWidth ?? source.width ?? USUAL_SIZE.width;
  const height = shotHeight ?? source.height ?? USUAL_SIZE.height;
  const trouble = troubleOf(source) ?? (shotWidth ? undefined : { title: 'Waiting for a picture…' });
  const paint = (context: CanvasRenderingContext2D, size: Size) => {
    if (shot.value) context.drawImage(shot.value.image, 0, 0, size.width, size.height);
  };
  return (
    <div ref={stage} class="stage" style={{ '--aspect': width / height }}>
      <div class="picture">
        <Canvas class="live-picture" paint={paint} />
        {!trouble && <LiveOverlay feed={feed} shot={shot} />}
        {!trouble && tool?.({ width, height })}
      </div>
      {trouble && (
        <div class="live-trouble filling centred" role="status">
          <strong>{trouble.title}</strong>
          {trouble.detail && <p class="muted">{trouble.detail}</p>}
        </div>
      )}
    </div>
  );
}
