import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Playhead } from '../../state/player/playhead.ts';
import { VideoDriver } from './videoDriver.ts';

interface Props {
  url: string;
  playhead: Playhead;
  onFailure: () => void;
}

export function VideoSurface({ url, playhead, onFailure }: Props) {
  const videoRef = useRef<HTMLVideoElement>(null);
  const coverRef = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    const [video, cover] = [videoRef.current, coverRef.current];
    if (!video || !cover) return;
    const stop = new VideoDriver(video, cover, playhead).start();
    return () => {
      stop();
      // Frees the decoder and the download now, rather than at garbage collection.
      video.removeAttribute('src');
      video.load();
    };
  }, [playhead]);
  return (
    <>
      <video
        ref={videoRef}
        src={url}
        muted={playhead.muted.value}
        preload="auto"
        playsInline
        disablePictureInPicture
        onError={onFailure}
        // With a picture that it cannot decode, a browser may just play the sound.
        onLoadedData={(event) => event.currentTarget.videoWidth === 0 && onFailure()}
      />
      <canvas ref={coverRef} />
    </>
  );
}
