import { decode, encode } from '@msgpack/msgpack';
import { backOffMs } from './backOff.ts';
import type { Hello } from './generated.ts';
import type { Envelope, Role } from './wire.ts';

const SUBPROTOCOL = 'framewire.v1.msgpack';
/** After this much silence the server is probed; after as much again, it is given up on. */
export const SILENCE_LIMIT_MS = 10_000;

export type ConnectionState = 'connecting' | 'open' | 'reconnecting' | 'closed';

/** What the browser's WebSocket and the `ws` package have in common. */
export interface WebSocketLike {
  binaryType: string;
  addEventListener(type: 'message', listener: (event: { data: unknown }) => void): void;
  addEventListener(type: 'close' | 'error', listener: () => void): void;
  send(data: Uint8Array): void;
  close(): void;
}

export interface ConnectionOptions {
  /** A function is called before each attempt, so that it can fetch a fresh ticket. */
  url: string | (() => Promise<string>);
  WebSocket: new (url: string, subprotocol: string) => WebSocketLike;
}

interface ConnectionListener {
  onState(state: ConnectionState): void;
  onMessage(message: Envelope): void;
  /** Should send something that the server answers. */
  onSilence(): void;
}

/** Keeps one WebSocket alive, reconnecting with back-off. It is open from the server's `hello` on. */
export class Connection {
  state: ConnectionState = 'closed';
  /** From the latest `hello`. */
  role: Role | undefined;
  private socket: WebSocketLike | undefined;
  private timer: ReturnType<typeof setTimeout> | undefined;
  private failedAttempts = 0;
  /** Tells the current attempt's callbacks from those of abandoned ones. */
  private attempt = 0;

  constructor(
    private readonly options: ConnectionOptions,
    private readonly listener: ConnectionListener,
  ) {}

  open(): void {
    if (this.state !== 'closed') return;
    this.failedAttempts = 0;
    void this.dial();
    this.setState('connecting');
  }

  close(): void {
    this.hangUp();
    this.setState('closed');
  }

  send(message: object): void {
    this.socket?.send(encode(message, { ignoreUndefined: true }));
  }

  private async dial(): Promise<void> {
    const attempt = this.attempt;
    const isCurrent = () => attempt === this.attempt;
    const onLost = () => {
      if (isCurrent()) this.retryLater();
    };
    this.schedule(onLost, SILENCE_LIMIT_MS);
    try {
      const { url, WebSocket } = this.options;
      const address = await (typeof url === 'string' ? url : url());
      if (!isCurrent()) return;
      this.socket = new WebSocket(address, SUBPROTOCOL);
      this.socket.binaryType = 'arraybuffer';
      this.socket.addEventListener('close', onLost);
      this.socket.addEventListener('error', onLost);
      this.socket.addEventListener('message', ({ data }) => {
        if (isCurrent()) this.receive(decode(data as ArrayBuffer) as Envelope);
      });
    } catch {
      onLost();
    }
  }

  private receive(message: Envelope): void {
    this.watchForSilence();
    if (message.type === 'hello') {
      this.role = (message as Envelope & Hello).role;
      this.failedAttempts = 0;
      this.setState('open');
    } else {
      this.listener.onMessage(message);
    }
  }

  // Pages cannot see WebSocket pings, and a dead link raises no event for minutes.
  private watchForSilence(): void {
    this.schedule(() => {
      this.schedule(() => this.retryLater(), SILENCE_LIMIT_MS);
      this.listener.onSilence();
    }, SILENCE_LIMIT_MS);
  }

  private retryLater(): void {
    this.hangUp();
    this.schedule(() => void this.dial(), backOffMs(this.failedAttempts++));
    this.setState('reconnecting');
  }

  private hangUp(): void {
    this.attempt++;
    clearTimeout(this.timer);
    this.socket?.close();
    this.socket = undefined;
  }

  private schedule(action: () => void, delayMs: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(action, delayMs);
  }

  private setState(state: ConnectionState): void {
    if (state === this.state) return;
    this.state = state;
    this.listener.onState(state);
  }
}
