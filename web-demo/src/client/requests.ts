import type { Connection } from './connection.ts';
import { cancelledError, disconnectedError, FramewireError } from './errors.ts';
import type { Envelope, WireError } from './wire.ts';
import type { Operations } from './wireRequests.ts';

export interface ReplyListener<Op extends keyof Operations> {
  onEvent?: (event: Operations[Op]['event']) => void;
  onDone?: (done: Operations[Op]['done']) => void;
  onError?: (error: FramewireError) => void;
}

/**
 * Matches replies to requests. Listeners run synchronously, in the order of the messages: with a
 * promise, a topic's first event could overtake the `done` of its subscription.
 */
export class Requests {
  private readonly pending = new Map<number, ReplyListener<keyof Operations>>();
  private nextId = 1;

  constructor(private readonly connection: Connection) {}

  /** Returns a function that cancels the request. */
  start<Op extends keyof Operations>(op: Op, fields: Operations[Op]['fields'], listener: ReplyListener<Op> = {}) {
    const id = this.nextId++;
    if (this.connection.state === 'open') {
      this.connection.send({ ...fields, id, op });
      this.pending.set(id, listener as ReplyListener<keyof Operations>);
    } else {
      listener.onError?.(disconnectedError());
    }
    return (): void => {
      if (!this.pending.delete(id)) return;
      this.start('cancel', { target: id });
      listener.onError?.(cancelledError());
    };
  }

  receive(id: number, reply: Envelope): void {
    const listener = this.pending.get(id);
    if (!listener) return;
    if (['done', 'failed', 'cancelled'].includes(reply.type)) this.pending.delete(id);
    switch (reply.type) {
      case 'done':
        return listener.onDone?.(reply);
      case 'cancelled':
        return listener.onError?.(cancelledError());
      case 'failed': {
        const { code, message } = reply as Envelope & WireError;
        return listener.onError?.(new FramewireError(code, message));
      }
      default:
        return listener.onEvent?.(reply as Operations[keyof Operations]['event']);
    }
  }

  /** Requests are never resent: only the caller knows whether repeating one is safe. */
  failAll(): void {
    const listeners = [...this.pending.values()];
    this.pending.clear();
    for (const listener of listeners) listener.onError?.(disconnectedError());
  }
}
