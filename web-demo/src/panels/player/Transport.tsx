import { useState } from 'preact/hooks';
import type { Playhead } from '../../state/player/playhead.ts';
import { formatTimecode } from '../../ui/format.ts';
import { IconButton } from '../../ui/Icon.tsx';

interface Props {
  playhead: Playhead;
}

function Timecode({ playhead: { times, shownFrame } }: Props) {
  return (
    <span class="timecode numeric">
      {formatTimecode(times.elapsedSecs(shownFrame.value ?? 0))}
      <span class="muted"> / {formatTimecode(times.durationSecs)}</span>
    </span>
  );
}

/** Shows the frame on screen, and takes a number to go to. */
function FrameField({ playhead }: Props) {
  const [typed, setTyped] = useState<string>();
  const commit = () => {
    if (typed && /^\d+$/.test(typed.trim())) playhead.seek(Number(typed));
    setTyped(undefined);
  };
  return (
    <label class="frame-field row muted numeric">
      Frame
      <input
        aria-label="Frame number"
        inputMode="numeric"
        size={String(playhead.times.lastFrame).length}
        value={typed ?? playhead.shownFrame.value ?? ''}
        onFocus={(event) => {
          playhead.pause();
          event.currentTarget.select();
        }}
        onInput={(event) => setTyped(event.currentTarget.value)}
        onKeyDown={(event) => event.key === 'Enter' && event.currentTarget.blur()}
        onBlur={commit}
      />
      / {playhead.times.lastFrame}
    </label>
  );
}

export function Transport({ playhead }: Props) {
  const { playing, muted, canPlay, times } = playhead;
  return (
    <div class="transport">
      <Timecode playhead={playhead} />
      <div class="transport-buttons row">
        <IconButton icon="first" label="First frame" onClick={() => playhead.seek(0)} />
        <IconButton repeats icon="previous" label="Previous frame" onClick={() => playhead.step(-1)} />
        <IconButton
          primary
          repeats
          icon={playing.value ? 'pause' : 'play'}
          label={playing.value ? 'Pause' : 'Play'}
          disabled={!canPlay.value}
          onClick={() => playhead.togglePlay()}
        />
        <IconButton repeats icon="next" label="Next frame" onClick={() => playhead.step(1)} />
        <IconButton icon="last" label="Last frame" onClick={() => playhead.seek(times.lastFrame)} />
      </div>
      <div class="transport-end row">
        <FrameField playhead={playhead} />
        <IconButton
          icon={muted.value ? 'muted' : 'sound'}
          label={muted.value ? 'Unmute' : 'Mute'}
          onClick={() => (muted.value = !muted.value)}
        />
      </div>
    </div>
  );
}
