import { effect, signal, untracked } from '@preact/signals';
import { hasCode, type LiveSettings } from '../../client/index.ts';
import { messageOf } from '../../ui/format.ts';
import { feedOf } from '../live/feed.ts';
import type { Shot } from '../live/shot.ts';
import { closeSource, findSource, refreshSources } from '../live/sources.ts';
import { connection, socket } from '../server/server.ts';
import { releaseDevice } from './devices.ts';
import { FrameSender } from './frameSender.ts';
import { JpegEncoder } from './jpegEncoder.ts';
import { watchFrames } from './watchFrames.ts';

const REOPEN_PAUSE_MS = 1000;
/** A server that is shutting down closes sources before sockets. That is a reason to wait, not to stop. */
const SHUTDOWN_GRACE_MS = 5000;

/** Feeds a source that has just been opened, and opens it again on each new connection. */
export class Camera {
  readonly shot = signal<Shot | undefined>(undefined);
  private readonly encoder = new JpegEncoder((message) => this.fail(message));
  private readonly cleanUps: (() => void)[];
  /** Absent while the source is not open on this connection. */
  private sender: FrameSender<HTMLVideoElement> | undefined;
  private openedAtMs = 0;
  private settings: LiveSettings = {};
  private timer: ReturnType<typeof setTimeout> | undefined;
  private isStopped = false;

  constructor(
    readonly name: string,
    stream: MediaStream,
    private readonly onStop: (failure?: string) => void,
  ) {
    this.startSending();
    stream.getVideoTracks()[0]?.addEventListener('ended', () => this.fail('The camera was unplugged or turned off.'));
    this.cleanUps = [
      watchFrames(stream, (video) => this.capture(video)),
      feedOf(name).hold(),
      effect(() => this.noteSettings()),
      connection.subscribe((state) => untracked(() => (state === 'open' ? void this.reopen() : this.pause()))),
      () => this.encoder.close(),
      () => releaseDevice(stream),
    ];
  }

  /** Releases the device. Closing the source is up to the caller. */
  stop(failure?: string): void {
    if (this.isStopped) return;
    this.isStopped = true;
    this.pause();
    for (const cleanUp of this.cleanUps) cleanUp();
    this.onStop(failure);
  }

  private fail(message: string): void {
    this.stop(message);
    // If this fails, the source has gone already.
    closeSource(this.name).catch(() => undefined);
  }

  private capture(video: HTMLVideoElement): void {
    const shownAtMs = performance.now();
    const timeSecs = (shownAtMs - this.openedAtMs) / 1000;
    this.shot.value = { image: video, width: video.videoWidth, height: video.videoHeight, timeSecs, shownAtMs };
    this.sender?.offer(video, timeSecs);
  }

  /** Anyone may change them, and they go with the source. */
  private noteSettings(): void {
    const source = findSource(this.name);
    if (source?.state !== 'online' || !this.sender) return;
    const { preset, model, labels, record, question } = source;
    // Sending a preset's or a detector's threshold would make it the user's.
    const threshold = source.threshold_from === 'user' ? source.threshold : undefined;
    this.settings = { preset, model, threshold, labels, record, question };
  }

  private startSending(): void {
    this.openedAtMs = performance.now();
    const sender: FrameSender<HTMLVideoElement> = (this.sender = new FrameSender<HTMLVideoElement>({
      encode: (video) => this.encoder.encode(video),
      send: async (picture) => this.sender === sender && socket.request('live.frame', { name: this.name, ...picture }),
      onError: (error) => this.sender === sender && this.onFrameError(error),
    }));
  }

  private onFrameError(error: unknown): void {
    if (hasCode(error, 'not_found', 'conflict')) {
      this.pause();
      this.timer = setTimeout(() => this.stop(), SHUTDOWN_GRACE_MS);
    } else if (!hasCode(error, 'disconnected', 'overloaded')) {
      feedOf(this.name).warning.value = messageOf(error);
    }
  }

  private pause(): void {
    this.sender = undefined;
    clearTimeout(this.timer);
  }

  private async reopen(): Promise<void> {
    if (this.sender) return;
    try {
      await socket.request('live.open', { name: this.name, ...this.settings });
      if (this.isStopped) return await closeSource(this.name);
      this.startSending();
      await refreshSources();
    } catch (error) {
      if (this.isStopped || hasCode(error, 'disconnected')) return;
      // The name is taken until the server has noticed that the old socket is dead.
      if (hasCode(error, 'conflict', 'overloaded')) this.timer = setTimeout(() => void this.reopen(), REOPEN_PAUSE_MS);
      else this.stop(messageOf(error));
    }
  }
}
