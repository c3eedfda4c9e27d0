import { backOffMs } from './backOff.ts';
import type { FramewireError } from './errors.ts';
import type { Requests } from './requests.ts';
import type { Cursor, Envelope } from './wire.ts';
import type { Topic, TopicEvent } from './wireTopics.ts';

export interface TopicListener<T extends Topic> {
  onEvent: (event: TopicEvent<T>) => void;
  /** Events were or may have been missed, so fetch again whatever they keep up to date. */
  onGap?: () => void;
  /** The server refused the subscription. `overloaded` is retried instead. */
  onError?: (error: FramewireError) => void;
}

interface Subscription {
  listener: TopicListener<Topic>;
  cursor?: Cursor;
  /** Until then, events on the topic are left over from an earlier subscription. */
  confirmed: boolean;
  retry?: ReturnType<typeof setTimeout>;
}

/** Remembers each topic's position, to resume from it on a new connection. */
export class Subscriptions {
  private readonly byTopic = new Map<string, Subscription>();

  constructor(private readonly requests: Requests) {}

  add<T extends Topic>(topic: T, listener: TopicListener<T>): () => void {
    // A second listener would miss the snapshot that the first was given.
    if (this.byTopic.has(topic)) throw new Error(`Already subscribed to ${topic}. Share that subscription.`);
    const subscription: Subscription = { listener: listener as TopicListener<Topic>, confirmed: false };
    this.byTopic.set(topic, subscription);
    this.subscribe(topic, subscription);
    return () => {
      if (this.byTopic.get(topic) !== subscription) return;
      this.byTopic.delete(topic);
      clearTimeout(subscription.retry);
      this.requests.start('unsubscribe', { topic });
    };
  }

  resumeAll(): void {
    for (const [topic, subscription] of this.byTopic) this.subscribe(topic, subscription);
  }

  /** For when the connection is lost: the next one resumes everything. */
  cancelRetries(): void {
    for (const { retry } of this.byTopic.values()) clearTimeout(retry);
  }

  receive(topic: string, event: Envelope): void {
    const subscription = this.byTopic.get(topic);
    if (!subscription?.confirmed) return;
    const { cursor, listener } = subscription;
    // The terminal event that follows a snapshot can be older than the cursor, and is still news.
    if (cursor && event.seq !== undefined) cursor.seq = Math.max(cursor.seq, event.seq);
    listener.onEvent(event as TopicEvent<Topic>);
    if (event.type === 'lagged') listener.onGap?.();
  }

  private subscribe(topic: string, subscription: Subscription, refusals = 0): void {
    const isWanted = () => this.byTopic.get(topic) === subscription;
    const { cursor: after, listener } = subscription;
    subscription.confirmed = false;
    this.requests.start(
      'subscribe',
      { topic, after },
      {
        onDone: ({ epoch, seq, recovered }) => {
          subscription.confirmed = true;
          // The replay is still to come, and another drop may cut it short.
          if (after && recovered) return;
          subscription.cursor = { epoch, seq };
          if (isWanted()) listener.onGap?.();
        },
        onError: (error) => {
          if (!isWanted() || error.code === 'disconnected') return;
          if (error.code !== 'overloaded') return listener.onError?.(error);
          // A relay that cannot reach its server keeps the socket open, so no reconnection would try again.
          subscription.retry = setTimeout(() => this.subscribe(topic, subscription, refusals + 1), backOffMs(refusals));
        },
      },
    );
  }
}
