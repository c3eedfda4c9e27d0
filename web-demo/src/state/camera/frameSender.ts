import type { LivePicture } from '../../client/index.ts';

/** One on the wire and one behind it fill the link. More would only grow stale in its buffers. */
const MOST_UNANSWERED = 2;

interface Steps<Frame> {
  encode: (frame: Frame) => Promise<Uint8Array | undefined>;
  send: (picture: LivePicture) => Promise<unknown>;
  onError: (error: unknown) => void;
}

/** Sends frames in order, and skips those that come while the encoder or the link is busy. */
export class FrameSender<Frame> {
  private nextFrame = 0;
  private unanswered = 0;
  private isEncoding = false;

  constructor(private readonly steps: Steps<Frame>) {}

  offer(frame: Frame, timeSecs: number): void {
    if (this.isEncoding || this.unanswered >= MOST_UNANSWERED) return;
    this.isEncoding = true;
    this.unanswered++;
    this.steps
      .encode(frame)
      .finally(() => (this.isEncoding = false))
      .then((image) => image && this.steps.send({ frame: this.nextFrame++, time: timeSecs, image }))
      .catch(this.steps.onError)
      .finally(() => this.unanswered--);
  }
}
