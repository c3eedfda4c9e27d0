import { useEffect, useState } from 'preact/hooks';
import type { FrameTimes, Media } from '../client/index.ts';
import { Picture } from '../player/Picture.tsx';
import { Playhead } from '../player/playhead.ts';
import { ScrubBar } from '../player/ScrubBar.tsx';
import { Transport } from '../player/Transport.tsx';
import { MaskPanel } from '../segment/MaskPanel.tsx';
import { Segmenter } from '../segment/segmenter.ts';
import { SegmentLayer } from '../segment/SegmentLayer.tsx';
import { MediaDetails } from './MediaDetails.tsx';
import { MediaNotices } from './MediaNotices.tsx';
import { Shortcuts } from './Shortcuts.tsx';
import './viewer.css';

/** A clicked button that kept the focus would take Space away from play and pause. */
function keepFocusOffButtons(event: MouseEvent): void {
  if (event.target instanceof Element && event.target.closest('button')) event.preventDefault();
}

export function Viewer({ media, times }: { media: Media; times: FrameTimes }) {
  const [playhead] = useState(() => new Playhead(times));
  const [segmenter] = useState(() => new Segmenter(media.id, playhead.restingFrame));
  useEffect(() => () => segmenter.clear(), []);
  return (
    <main class="viewer" onMouseDown={keepFocusOffButtons}>
      <div class="viewer-main">
        <div class="viewer-title row">
          <h1 class="grow ellipsis">{media.name}</h1>
          <Shortcuts playhead={playhead} segmenter={segmenter} />
        </div>
        <Picture media={media} playhead={playhead}>
          <SegmentLayer media={media} playhead={playhead} segmenter={segmenter} />
        </Picture>
        {media.kind === 'video' && (
          <div class="timeline stack">
            <ScrubBar media={media} playhead={playhead} />
            <Transport playhead={playhead} />
          </div>
        )}
      </div>
      <aside>
        <MediaNotices media={media} />
        <MaskPanel segmenter={segmenter} />
        <MediaDetails media={media} />
      </aside>
    </main>
  );
}
