import { decode, encode } from '@msgpack/msgpack';
import type { WebSocketLike } from '../src/client/index.ts';

type Message = Record<string, unknown>;

/** A WebSocket whose other end is the test. */
export class FakeSocket implements WebSocketLike {
  static opened: FakeSocket[] = [];
  binaryType = 'blob';
  closed = false;
  readonly sent: Message[] = [];
  private readonly listeners = new Map<string, (event: { data: unknown }) => void>();

  constructor(readonly url: string) {
    FakeSocket.opened.push(this);
  }

  static get newest(): FakeSocket {
    const socket = FakeSocket.opened.at(-1);
    if (!socket) throw new Error('no socket was opened');
    return socket;
  }

  addEventListener(type: string, listener: (event: { data: unknown }) => void): void {
    this.listeners.set(type, listener);
  }

  send(data: Uint8Array): void {
    this.sent.push(decode(data) as Message);
  }

  close(): void {
    this.closed = true;
    this.listeners.get('close')?.({ data: undefined });
  }

  deliver(message: Message): void {
    this.listeners.get('message')?.({ data: encode(message) });
  }

  answerLast(reply: Message): void {
    this.deliver({ id: this.sent.at(-1)?.id, ...reply });
  }
}
