import { batch, effect, untracked } from '@preact/signals';
import type { Playhead } from '../../state/player/playhead.ts';
import { freezeFrame } from './freezeFrame.ts';

/** How long after `seeked` the wanted frame may take to be presented. */
const PRESENTATION_GRACE_MS = 400;

/** Makes a `<video>` follow the playhead, and reports the frames that it presents. */
export class VideoDriver {
  /** Where the last seek was aimed; null once playback has moved on from there. */
  private soughtFrame: number | null = null;
  private presentedSinceSeek = false;
  private graceTimer: number | undefined;
  private frameCallback = 0;

  constructor(
    private readonly video: HTMLVideoElement,
    private readonly cover: HTMLCanvasElement,
    private readonly playhead: Playhead,
  ) {}

  /** Returns a function that stops it. */
  start(): () => void {
    const { video, playhead } = this;
    const listeners = new AbortController();
    const on = (type: keyof HTMLVideoElementEventMap, listener: () => void) =>
      video.addEventListener(type, listener, { signal: listeners.signal });
    // Media keys play and pause the element behind the app's back.
    on('play', () => this.adoptPlayState());
    on('pause', () => this.adoptPlayState());
    on('loadedmetadata', () => playhead.playing.value || this.hold(playhead.wantedFrame.value));
    on('seeked', () => this.onSeeked());
    on('durationchange', () => this.repeatClampedSeek());

    playhead.videoState.value = 'moving';
    this.watchFrames();
    const stopFollowing = effect(() => {
      const frameToHold = playhead.playing.value ? null : playhead.wantedFrame.value;
      untracked(() => (frameToHold === null ? this.play() : this.hold(frameToHold)));
    });

    return () => {
      stopFollowing();
      listeners.abort();
      clearTimeout(this.graceTimer);
      video.cancelVideoFrameCallback(this.frameCallback);
      batch(() => {
        playhead.pause();
        playhead.videoState.value = 'absent';
        playhead.videoFrame.value = null;
      });
    };
  }

  private play(): void {
    const frame = this.playhead.wantedFrame.value;
    if (frame !== this.soughtFrame) this.seek(frame);
    this.soughtFrame = null;
    this.markMoving();
    this.video.play().catch(() => this.adoptPlayState());
  }

  private adoptPlayState(): void {
    const { video, playhead } = this;
    if (video.ended && playhead.playing.value) playhead.seek(playhead.times.lastFrame);
    else playhead.playing.value = !video.paused;
  }

  /** Seeks even on a plain pause: the element may have run a frame past its last report. */
  private hold(frame: number): void {
    this.video.pause();
    // A seek is left to finish, or a quick scrub would show nothing until it stopped.
    if (this.video.readyState < HTMLMediaElement.HAVE_METADATA || this.video.seeking) return;
    if (frame !== this.soughtFrame) this.seek(frame);
  }

  private seek(frame: number): void {
    this.soughtFrame = frame;
    this.presentedSinceSeek = false;
    this.markMoving();
    this.video.currentTime = this.playhead.times.middleSecs(frame);
  }

  private markMoving(): void {
    clearTimeout(this.graceTimer);
    this.playhead.videoState.value = 'moving';
  }

  private onSeeked(): void {
    const { playing, wantedFrame, videoState } = this.playhead;
    if (playing.value || this.video.seeking) return;
    if (wantedFrame.value !== this.soughtFrame) return this.seek(wantedFrame.value);
    // Some frames cannot be sought at all, such as those just before a key frame in some MP4s.
    clearTimeout(this.graceTimer);
    this.graceTimer = setTimeout(() => {
      if (this.showsWantedFrame()) this.settle();
      else videoState.value = 'missed';
    }, PRESENTATION_GRACE_MS);
    if (this.presentedSinceSeek && this.showsWantedFrame()) this.settle();
  }

  /** For an MP4 that starts late, Chromium cuts seeks short at a duration that grows as it reads on. */
  private repeatClampedSeek(): void {
    const { playing, wantedFrame, times } = this.playhead;
    if (playing.value || times.frameAt(this.video.currentTime) >= wantedFrame.value) return;
    this.soughtFrame = null;
    this.hold(wantedFrame.value);
  }

  private watchFrames(): void {
    this.frameCallback = this.video.requestVideoFrameCallback((_, { mediaTime }) => {
      this.watchFrames();
      batch(() => this.onPresented(this.playhead.times.frameAt(mediaTime)));
    });
  }

  private onPresented(frame: number): void {
    const { playing, wantedFrame, videoFrame, videoState, stillFrame } = this.playhead;
    this.presentedSinceSeek = true;
    this.cover.hidden = true;
    videoFrame.value = frame;
    if (this.video.seeking) return;
    if (playing.value) {
      wantedFrame.value = frame;
      stillFrame.value = null;
    } else if (this.showsWantedFrame()) {
      this.settle();
    } else if (videoState.value === 'steady') {
      videoState.value = 'missed';
    }
  }

  private showsWantedFrame(): boolean {
    const frame = this.playhead.wantedFrame.value;
    return frame === this.soughtFrame && frame === this.playhead.videoFrame.value;
  }

  private settle(): void {
    clearTimeout(this.graceTimer);
    freezeFrame(this.video, this.cover);
    batch(() => {
      this.playhead.videoState.value = 'steady';
      this.playhead.stillFrame.value = null;
    });
  }
}
