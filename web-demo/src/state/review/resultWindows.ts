import { signal } from '@preact/signals';
import type { FrameRange, FrameResult } from '../../client/index.ts';
import { messageOf } from '../../ui/format.ts';

export const WINDOW_FRAMES = 128;
/** From the playhead's window, in the order of loading. */
const WANTED_OFFSETS = [0, 1, -1];
const FARTHEST_KEPT_WINDOWS = 4;

interface ResultWindow {
  results: Map<number, FrameResult>;
  /** An outdated window is still shown, so that boxes do not blink while it is fetched again. */
  isCurrent: boolean;
  /** What arrived during a fetch, which may or may not include it. */
  arrivals?: FrameResult[];
}

const windowOf = (frame: number) => Math.floor(frame / WINDOW_FRAMES);

/** The results around the playhead. Memory and requests do not depend on the video's length. */
export class ResultWindows {
  readonly failure = signal<string | undefined>(undefined);
  private readonly windows = new Map<number, ResultWindow>();
  private readonly changes = signal(0);
  private centre: number | undefined;
  private loading = false;

  constructor(
    private readonly fetch: (range: FrameRange) => Promise<FrameResult[]>,
    private readonly lastFrame: number,
  ) {}

  /** Reads like a signal. */
  at(frame: number): FrameResult | undefined {
    void this.changes.value;
    return this.windows.get(windowOf(frame))?.results.get(frame);
  }

  follow(frame: number): void {
    const centre = windowOf(frame);
    if (centre === this.centre) return;
    this.centre = centre;
    for (const index of this.windows.keys()) {
      if (Math.abs(index - centre) > FARTHEST_KEPT_WINDOWS) this.windows.delete(index);
    }
    void this.catchUp();
  }

  put(result: FrameResult): void {
    const window = this.windows.get(windowOf(result.frame));
    if (!window) return;
    window.results.set(result.frame, result);
    window.arrivals?.push(result);
    this.noteChange();
  }

  invalidate({ first, last }: Partial<FrameRange> = {}): void {
    for (const [index, window] of this.windows) {
      if (index >= windowOf(first ?? 0) && index <= windowOf(last ?? this.lastFrame)) window.isCurrent = false;
    }
    void this.catchUp();
  }

  /** One load at a time, always of the newest wish, so that scrubbing builds no queue. */
  private async catchUp(): Promise<void> {
    if (this.loading) return;
    this.loading = true;
    try {
      for (let index = this.nextWanted(); index !== undefined; index = this.nextWanted()) await this.load(index);
      this.failure.value = undefined;
    } catch (error) {
      this.failure.value = messageOf(error);
    }
    this.loading = false;
  }

  private nextWanted(): number | undefined {
    const { centre } = this;
    if (centre === undefined) return undefined;
    return WANTED_OFFSETS.map((offset) => centre + offset).find(
      (index) => index >= 0 && index <= windowOf(this.lastFrame) && !this.windows.get(index)?.isCurrent,
    );
  }

  private async load(index: number): Promise<void> {
    const arrivals: FrameResult[] = [];
    const results = this.windows.get(index)?.results ?? new Map<number, FrameResult>();
    // Current from now on, so that an edit during the fetch brings another.
    const window: ResultWindow = { results, isCurrent: true, arrivals };
    this.windows.set(index, window);
    const first = index * WINDOW_FRAMES;
    try {
      const fetched = await this.fetch({ first, last: Math.min(this.lastFrame, first + WINDOW_FRAMES - 1) });
      window.results = new Map([...fetched, ...arrivals].map((result) => [result.frame, result]));
      this.noteChange();
    } catch (error) {
      window.isCurrent = false;
      throw error;
    } finally {
      window.arrivals = undefined;
    }
  }

  private noteChange(): void {
    this.changes.value = this.changes.peek() + 1;
  }
}
