import type { ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Media } from '../../client/index.ts';
import type { Playhead } from '../../state/player/playhead.ts';
import { connection, http } from '../../state/server/server.ts';
import { Failure } from '../../ui/Callout.tsx';
import './player.css';
import { StillSurface } from './StillSurface.tsx';
import { VideoSurface } from './VideoSurface.tsx';

const PLAYBACK_FAILURE = 'This browser could not play the video. Stepping, scrubbing and clicks still work.';
/** Without it, there is no telling which frame a `<video>` shows. */
const REPORTS_FRAMES = 'requestVideoFrameCallback' in HTMLVideoElement.prototype;

interface Props {
  media: Media;
  playhead: Playhead;
  /** Overlays, which get exactly the picture's area. */
  children: ComponentChildren;
}

export function Picture({ media, playhead, children }: Props) {
  const [playbackFailed, setPlaybackFailed] = useState(!REPORTS_FRAMES);
  const retry = () => setPlaybackFailed(!REPORTS_FRAMES);
  useEffect(retry, [connection.value, media.missing]);
  const hasVideo = media.kind === 'video' && media.playable && !media.missing;
  return (
    <div class="stage" style={{ '--aspect': media.width / media.height }}>
      <div class="picture" data-resting-frame={playhead.restingFrame.value ?? 'none'}>
        {hasVideo && !playbackFailed && (
          <VideoSurface url={http.urls.play(media)} playhead={playhead} onFailure={() => setPlaybackFailed(true)} />
        )}
        <StillSurface media={media} playhead={playhead} />
        {children}
      </div>
      {hasVideo && playbackFailed && <Failure message={PLAYBACK_FAILURE} onRetry={retry} />}
    </div>
  );
}
