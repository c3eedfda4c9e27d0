import { Connection, type ConnectionOptions, type ConnectionState } from './connection.ts';
import { cancelledError } from './errors.ts';
import { Requests } from './requests.ts';
import { Subscriptions, type TopicListener } from './subscriptions.ts';
import type { Envelope, Role } from './wire.ts';
import type { Operations } from './wireRequests.ts';
import type { Topic } from './wireTopics.ts';

export interface SocketOptions extends ConnectionOptions {
  onState?: (state: ConnectionState) => void;
}

export interface RequestOptions<Op extends keyof Operations> {
  onEvent?: (event: Operations[Op]['event']) => void;
  /** Cancels the request on the server too. */
  signal?: AbortSignal;
}

/** Requests and subscriptions over one socket that reconnects by itself. */
export class SocketClient {
  private readonly connection: Connection;
  private readonly requests: Requests;
  private readonly subscriptions: Subscriptions;

  constructor(options: SocketOptions) {
    this.connection = new Connection(options, {
      onState: (state) => {
        if (state === 'open') {
          this.subscriptions.resumeAll();
        } else {
          this.subscriptions.cancelRetries();
          this.requests.failAll();
        }
        options.onState?.(state);
      },
      onMessage: (message) => this.route(message),
      onSilence: () => this.requests.start('ping', {}),
    });
    this.requests = new Requests(this.connection);
    this.subscriptions = new Subscriptions(this.requests);
  }

  /** What the server lets this socket do; undefined until it has first opened. */
  get role(): Role | undefined {
    return this.connection.role;
  }

  /** Starts connecting; `onState` says when requests can be made. */
  open(): void {
    this.connection.open();
  }

  close(): void {
    this.connection.close();
  }

  /** Resolves with `done`. Rejects with `disconnected` if the socket is not open, or drops first. */
  request<Op extends keyof Operations>(
    op: Op,
    fields: Operations[Op]['fields'],
    { onEvent, signal }: RequestOptions<Op> = {},
  ): Promise<Operations[Op]['done']> {
    if (signal?.aborted) return Promise.reject(cancelledError());
    let cancel: () => void;
    return new Promise<Operations[Op]['done']>((onDone, onError) => {
      cancel = this.requests.start(op, fields, { onEvent, onDone, onError });
      signal?.addEventListener('abort', cancel);
    }).finally(() => signal?.removeEventListener('abort', cancel));
  }

  /** Lasts across reconnections, until the returned function is called. One listener a topic. */
  subscribe<T extends Topic>(topic: T, listener: TopicListener<T>): () => void {
    return this.subscriptions.add(topic, listener);
  }

  private route(message: Envelope): void {
    if (message.id !== undefined) this.requests.receive(message.id, message);
    else if (message.topic !== undefined) this.subscriptions.receive(message.topic, message);
  }
}
