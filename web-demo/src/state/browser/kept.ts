import { type Signal, signal } from '@preact/signals';

/** The number changes with the shape of any kept value, so that a newer app never reads an older one's. */
const PREFIX = 'framewire:1:';
const LONGEST_KEPT_MS = 30 * 24 * 3600 * 1000;

/** Gives the signal of that name, which starts as it was last left. */
export type Keep = <T>(name: string, initial: T) => Signal<T>;

interface Entry {
  savedAtMs: number;
  value: unknown;
}

function parse(text: string | null): Entry | undefined {
  try {
    return (JSON.parse(text ?? 'null') as Entry | null) ?? undefined;
  } catch {
    return undefined;
  }
}

/** Signals that outlast their components, and through the browser's storage a reload too. */
export class KeptValues {
  private readonly kept = new Map<string, { value: Signal<unknown>; initial: unknown }>();
  private readonly unstoredKeys = new Set<string>();
  private isLoading = false;

  /** A browser may refuse even to hand its storage over. */
  constructor(private readonly storage: () => Storage) {}

  /** Whether a reload would lose something, because the storage is full or forbidden. */
  get hasUnstored(): boolean {
    return this.unstoredKeys.size > 0;
  }

  /** `owner` must not recur on another server, since two may take turns at one address. */
  of(owner: string): Keep {
    return <T>(name: string, initial: T) => {
      const key = `${PREFIX}${owner}:${name}`;
      return (this.kept.get(key)?.value ?? this.create(key, initial)) as Signal<T>;
    };
  }

  /** Takes over what another browser tab has stored, so that this one does not overwrite it. */
  reload(key: string): void {
    const kept = this.kept.get(key);
    if (!kept) return;
    this.isLoading = true;
    kept.value.value = this.read(key) ?? kept.initial;
    this.isLoading = false;
  }

  forget(owner: string): void {
    this.removeWhere((key) => key.startsWith(`${PREFIX}${owner}:`));
  }

  forgetOld(): void {
    this.removeWhere((_key, entry) => Date.now() - (entry?.savedAtMs ?? 0) > LONGEST_KEPT_MS);
  }

  private create(key: string, initial: unknown): Signal<unknown> {
    const value = signal(this.read(key) ?? initial);
    this.kept.set(key, { value, initial });
    // A subscription starts with the present value, which is nothing new.
    this.isLoading = true;
    value.subscribe((changed) => this.isLoading || this.write(key, changed, initial));
    this.isLoading = false;
    return value;
  }

  private read(key: string): unknown {
    return this.attempt((storage) => parse(storage.getItem(key))?.value);
  }

  private write(key: string, value: unknown, initial: unknown): void {
    const isInitial = value === initial || (initial !== undefined && JSON.stringify(value) === JSON.stringify(initial));
    const isStored = this.attempt((storage) => {
      if (isInitial) storage.removeItem(key);
      else storage.setItem(key, JSON.stringify({ savedAtMs: Date.now(), value } satisfies Entry));
      return true;
    });
    if (isStored || isInitial) this.unstoredKeys.delete(key);
    else this.unstoredKeys.add(key);
  }

  private removeWhere(matches: (key: string, entry: Entry | undefined) => boolean): void {
    this.attempt((storage) => {
      const keys = Array.from({ length: storage.length }, (_, index) => storage.key(index) ?? '');
      for (const key of keys) {
        if (key.startsWith(PREFIX) && matches(key, parse(storage.getItem(key)))) storage.removeItem(key);
      }
    });
  }

  private attempt<T>(work: (storage: Storage) => T): T | undefined {
    try {
      return work(this.storage());
    } catch {
      return undefined;
    }
  }
}
