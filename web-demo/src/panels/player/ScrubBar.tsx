import { useRef } from 'preact/hooks';
import type { Media } from '../../client/index.ts';
import type { Playhead } from '../../state/player/playhead.ts';
import { http } from '../../state/server/server.ts';
import { percent } from '../../ui/format.ts';
import { useSize } from '../../ui/useSize.ts';

const TILE_HEIGHT_PX = 96;
const MOST_TILES = 64;
/** Resizing the window asks for a new strip only now and then. */
const TILE_COUNT_STEP = 4;

function Filmstrip({ media }: { media: Media }) {
  const ref = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(ref).value;
  const fitting = width / ((height * media.width) / media.height);
  const tiles = Math.min(MOST_TILES, Math.max(1, Math.round(fitting / TILE_COUNT_STEP)) * TILE_COUNT_STEP);
  const backgroundImage = height > 0 ? `url("${http.urls.filmstrip(media, tiles, TILE_HEIGHT_PX)}")` : undefined;
  return <div ref={ref} class="filmstrip" style={{ backgroundImage }} />;
}

/** Spaced by frame, not by time, like the filmstrip behind it. */
export function ScrubBar({ media, playhead }: { media: Media; playhead: Playhead }) {
  const frame = playhead.wantedFrame.value;
  const { lastFrame } = playhead.times;
  return (
    <div class="scrub-bar">
      <Filmstrip media={media} />
      <div class="needle" style={{ left: percent(frame, lastFrame || 1) }} />
      <input
        type="range"
        aria-label="Position"
        aria-valuetext={`Frame ${frame}`}
        max={lastFrame}
        value={frame}
        onInput={(event) => playhead.seek(event.currentTarget.valueAsNumber)}
      />
    </div>
  );
}
