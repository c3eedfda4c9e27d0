import type { FramewireError } from './errors.ts';
import type { Requests } from './requests.ts';
import type { Cursor, Envelope, Topic, TopicEvent } from './wire.ts';

export interface TopicListener<T extends Topic> {
  onEvent: (event: TopicEvent<T>) => void;
  /** Events were or may have been missed, so fetch again whatever they keep up to date. */
  onGap?: () => void;
  /** The server refused the subscription. */
  onError?: (error: FramewireError) => void;
}

interface Subscription {
  listener: TopicListener<Topic>;
  cursor?: Cursor;
  /** Until then, events on the topic are left over from an earlier subscription. */
  confirmed: boolean;
}

/** Remembers each topic's position, to resume from it on a new connection. */
export class Subscriptions {
  private readonly byTopic = new Map<string, Subscription>();

  constructor(private readonly requests: Requests) {}

  add<T extends Topic>(topic: T, listener: TopicListener<T>): () => void {
    // A second listener would miss the snapshot that the first was given.
    if (this.byTopic.has(topic)) throw new Error(`Already subscribed to ${topic}. Share that subscription.`);
    const subscription = { listener: listener as TopicListener<Topic>, confirmed: false };
    this.byTopic.set(topic, subscription);
    this.subscribe(topic, subscription);
    return () => {
      if (this.byTopic.get(topic) !== subscription) return;
      this.byTopic.delete(topic);
      this.requests.start('unsubscribe', { topic });
    };
  }

  resumeAll(): void {
    for (const [topic, subscription] of this.byTopic) this.subscribe(topic, subscription);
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

  private subscribe(topic: string, subscription: Subscription): void {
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
          if (isWanted() && error.code !== 'disconnected') listener.onError?.(error);
        },
      },
    );
  }
}
