import { batch, signal } from '@preact/signals';
import { useEffect, useState } from 'preact/hooks';
import { messageOf } from '../../ui/format.ts';

const USUAL_PAUSE_MS = 2000;
/** A slow load is repeated less often, so that watching a job takes little from it. */
const PAUSE_PER_LOAD_TIME = 10;

/** Something on the server that is fetched whole, and again when it changes. */
export class Remote<T> {
  /** Undefined until loaded. It outlasts a failure. */
  readonly data = signal<T | undefined>(undefined);
  readonly failure = signal<string | undefined>(undefined);
  private running = Promise.resolve();
  private queued: Promise<void> | undefined;
  private timer: ReturnType<typeof setTimeout> | undefined;
  private lastLoadMs = 0;

  constructor(private readonly fetch: () => Promise<T>) {}

  /** Loads run one at a time, so an old answer never replaces a newer; a burst of changes shares one. */
  readonly refresh = (): Promise<void> => {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.running = this.queued ??= this.running.then(() => this.load());
    return this.running;
  };

  /** For what changes all the time. */
  refreshSoon(shortestPauseMs = USUAL_PAUSE_MS): void {
    const pauseMs = Math.max(shortestPauseMs, PAUSE_PER_LOAD_TIME * this.lastLoadMs);
    this.timer ??= setTimeout(() => void this.refresh(), pauseMs);
  }

  private async load(): Promise<void> {
    this.queued = undefined;
    const startedAtMs = Date.now();
    try {
      const data = await this.fetch();
      batch(() => {
        this.data.value = data;
        this.failure.value = undefined;
      });
    } catch (error) {
      this.failure.value = messageOf(error);
    }
    this.lastLoadMs = Date.now() - startedAtMs;
  }
}

/** Loads when the component mounts. */
export function useRemote<T>(fetch: () => Promise<T>): Remote<T> {
  const [remote] = useState(() => new Remote(fetch));
  useEffect(() => void remote.refresh(), []);
  return remote;
}
