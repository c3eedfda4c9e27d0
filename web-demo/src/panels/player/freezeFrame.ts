import { fitScale } from './fitScale.ts';

/**
 * Covers a paused video with a copy of its current frame. When two seeks finish within one screen
 * refresh, Chromium reports the second frame but goes on displaying the first. A copy is always of
 * the reported one.
 */
export function freezeFrame(video: HTMLVideoElement, cover: HTMLCanvasElement): void {
  const scale = fitScale(video.videoWidth, video.videoHeight);
  cover.width = Math.round(video.videoWidth * scale);
  cover.height = Math.round(video.videoHeight * scale);
  cover.getContext('2d')?.drawImage(video, 0, 0, cover.width, cover.height);
  cover.hidden = false;
}
