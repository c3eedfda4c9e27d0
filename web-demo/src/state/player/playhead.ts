import { batch, computed, signal } from '@preact/signals';
import type { FrameTimes } from '../../client/index.ts';

/**
 * Which frame the user wants, and which is really on screen. The two surfaces report what they
 * show; anything drawn over the picture follows those reports, never the wish.
 */
export class Playhead {
  readonly wantedFrame = signal(0);
  readonly playing = signal(false);
  readonly muted = signal(false);

  /** `absent` also when the browser cannot decode it; `missed` when a seek showed another frame. */
  readonly videoState = signal<'absent' | 'moving' | 'steady' | 'missed'>('absent');
  readonly videoFrame = signal<number | null>(null);
  /** The server's picture, which covers the video while it is not null. */
  readonly stillFrame = signal<number | null>(null);

  readonly canPlay = computed(() => this.videoState.value !== 'absent');
  readonly needsStill = computed(() => ['absent', 'missed'].includes(this.videoState.value));
  readonly shownFrame = computed(() => this.stillFrame.value ?? this.videoFrame.value);

  /** The shown frame, if it is going to stay. */
  readonly restingFrame = computed(() => {
    const isSteady = this.stillFrame.value !== null || this.videoState.value === 'steady';
    const frame = this.wantedFrame.value;
    return isSteady && !this.playing.value && this.shownFrame.value === frame ? frame : null;
  });

  constructor(readonly times: FrameTimes) {}

  /** Pauses on a frame. */
  seek(frame: number): void {
    batch(() => {
      this.playing.value = false;
      this.wantedFrame.value = this.times.clamp(frame);
    });
  }

  step(frames: number): void {
    this.seek(this.wantedFrame.value + frames);
  }

  pause(): void {
    this.playing.value = false;
  }

  togglePlay(): void {
    if (this.playing.value || !this.canPlay.value) return this.pause();
    batch(() => {
      if (this.wantedFrame.value === this.times.lastFrame) this.wantedFrame.value = 0;
      this.playing.value = true;
    });
  }
}
