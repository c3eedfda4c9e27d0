import { batch, signal } from '@preact/signals';
import { useLayoutEffect, useMemo } from 'preact/hooks';
import type { LiveResult, LiveStats, TopicEvent } from '../../client/index.ts';
import { socket } from '../server/server.ts';
import { CountHistory } from './countHistory.ts';

export interface Answer {
  frame: number;
  text: string;
}

/** What one source's topic has said while this page listened. */
export class Feed {
  readonly result = signal<LiveResult | undefined>(undefined);
  readonly stats = signal<LiveStats | undefined>(undefined);
  readonly history = new CountHistory();
  /** The answer that is being written, and the last whole one. */
  readonly draft = signal<Answer | undefined>(undefined);
  readonly answer = signal<(Answer & { question: string }) | undefined>(undefined);
  readonly warning = signal<string | undefined>(undefined);
  /** Why the source ended, if it failed. */
  readonly failure = signal<string | undefined>(undefined);
  private resultAtMs = 0;
  private holders = 0;
  private unsubscribe: (() => void) | undefined;

  constructor(readonly name: string) {}

  /** How much older than the server's newest frame `result` is by now. */
  get resultAgeSecs(): number {
    return ((this.result.peek()?.latency_ms ?? 0) + performance.now() - this.resultAtMs) / 1000;
  }

  /** Listens until every returned function has been called. */
  hold(): () => void {
    if (this.holders++ === 0) {
      this.unsubscribe = socket.subscribe(`live/${this.name}`, {
        onEvent: (event) => batch(() => this.receive(event)),
        onError: ({ message }) => (this.warning.value = message),
      });
    }
    return () => {
      if (--this.holders > 0) return;
      this.unsubscribe?.();
      this.forgetPresent();
    };
  }

  private receive(event: TopicEvent<`live/${string}`>): void {
    switch (event.type) {
      case 'result':
        this.resultAtMs = performance.now();
        this.history.note(event.objects, this.resultAtMs / 1000);
        this.result.value = event;
        this.failure.value = undefined;
        break;
      case 'stats':
        this.stats.value = event;
        break;
      case 'token': {
        const { frame, text } = event;
        this.draft.value = { frame, text: (this.draft.value?.frame === frame ? this.draft.value.text : '') + text };
        break;
      }
      case 'answer':
        this.answer.value = event;
        this.draft.value = undefined;
        break;
      case 'warning':
        this.warning.value = event.message;
        break;
      case 'offline':
      case 'done':
        return this.forgetPresent();
      case 'failed':
        this.failure.value = event.message;
        return this.forgetPresent();
    }
  }

  private forgetPresent(): void {
    this.result.value = this.stats.value = this.draft.value = this.warning.value = undefined;
  }
}

const feeds = new Map<string, Feed>();

/** Shared, because a topic has one listener, and kept, so that counts outlast a change of page. */
export function feedOf(name: string): Feed {
  const feed = feeds.get(name) ?? new Feed(name);
  feeds.set(name, feed);
  return feed;
}

export function useFeed(name: string): Feed {
  const feed = useMemo(() => feedOf(name), [name]);
  useLayoutEffect(() => feed.hold(), [feed]);
  return feed;
}
