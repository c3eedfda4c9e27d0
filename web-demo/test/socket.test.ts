import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { SILENCE_LIMIT_MS } from '../src/client/connection.ts';
import { type ConnectionState, SocketClient } from '../src/client/index.ts';
import { FakeSocket } from './fakeSocket.ts';

const CLICK = { media: 'm', frame: 3, points: [{ x: 1, y: 2, label: 1 as const }] };
let client: SocketClient;
let states: ConnectionState[];

const greet = () => FakeSocket.newest.deliver({ type: 'hello', version: '1' });
const lastSent = () => FakeSocket.newest.sent.at(-1);

/** Returns how long the client waited before it dialled again. */
async function dropAndAwaitRedial(): Promise<number> {
  const droppedAtMs = Date.now();
  FakeSocket.newest.close();
  await vi.advanceTimersToNextTimerAsync();
  return Date.now() - droppedAtMs;
}

async function reconnect(): Promise<void> {
  await dropAndAwaitRedial();
  greet();
}

beforeEach(async () => {
  vi.useFakeTimers();
  vi.spyOn(Math, 'random').mockReturnValue(1);
  FakeSocket.opened = [];
  states = [];
  let tickets = 0;
  const url = () => Promise.resolve(`ws://server/?ticket=${++tickets}`);
  client = new SocketClient({ url, WebSocket: FakeSocket, onState: (state) => states.push(state) });
  client.open();
  await vi.advanceTimersByTimeAsync(0);
  greet();
});

afterEach(() => {
  client.close();
  vi.useRealTimers();
  vi.restoreAllMocks();
});

describe('the connection', () => {
  test('backs off up to a limit, and starts over once greeted', async () => {
    const delaysMs = [];
    for (let attempt = 0; attempt < 7; attempt++) delaysMs.push(await dropAndAwaitRedial());
    expect(delaysMs).toEqual([250, 500, 1000, 2000, 4000, 8000, 8000]);
    greet();
    expect(states).toEqual(['connecting', 'open', 'reconnecting', 'open']);
    expect(await dropAndAwaitRedial()).toBe(250);
  });

  test('asks for a fresh address each time', async () => {
    await reconnect();
    expect(FakeSocket.newest.url).toBe('ws://server/?ticket=2');
  });

  test('probes a silent server, and leaves one that does not answer', async () => {
    await vi.advanceTimersByTimeAsync(SILENCE_LIMIT_MS);
    expect(lastSent()).toMatchObject({ op: 'ping' });
    FakeSocket.newest.answerLast({ type: 'done' });
    await vi.advanceTimersByTimeAsync(2 * SILENCE_LIMIT_MS - 1);
    expect(states.at(-1)).toBe('open');
    await vi.advanceTimersByTimeAsync(1);
    expect(states.at(-1)).toBe('reconnecting');
    expect(FakeSocket.newest.closed).toBe(true);
  });

  test('stays closed when closed during the back-off', () => {
    FakeSocket.newest.close();
    client.close();
    expect(vi.getTimerCount()).toBe(0);
  });
});

describe('a request', () => {
  test('streams its events and resolves with done', async () => {
    const onEvent = vi.fn();
    const done = client.request('suggest', CLICK, { onEvent });
    FakeSocket.newest.answerLast({ type: 'mask', stage: 'draft' });
    FakeSocket.newest.answerLast({ type: 'done', compute_ms: 7 });
    await expect(done).resolves.toMatchObject({ compute_ms: 7 });
    expect(onEvent).toHaveBeenCalledExactlyOnceWith(expect.objectContaining({ stage: 'draft' }));
  });

  test("rejects with the server's error", async () => {
    const done = client.request('suggest', CLICK);
    FakeSocket.newest.answerLast({ type: 'failed', code: 'not_found', message: 'No such frame.' });
    await expect(done).rejects.toMatchObject({ code: 'not_found', message: 'No such frame.' });
  });

  test('fails on a drop or while down, and is not sent again', async () => {
    const pending = client.request('suggest', CLICK);
    FakeSocket.newest.close();
    await expect(pending).rejects.toMatchObject({ code: 'disconnected' });
    await expect(client.request('ping', {})).rejects.toMatchObject({ code: 'disconnected' });
    await reconnect();
    expect(FakeSocket.newest.sent).toEqual([]);
  });

  test('is cancelled on the server when aborted, and hears no more', async () => {
    const abort = new AbortController();
    const onEvent = vi.fn();
    const done = client.request('suggest', CLICK, { onEvent, signal: abort.signal });
    const id = lastSent()?.id;
    abort.abort();
    expect(lastSent()).toMatchObject({ op: 'cancel', target: id });
    FakeSocket.newest.deliver({ id, type: 'mask' });
    await expect(done).rejects.toMatchObject({ code: 'cancelled' });
    expect(onEvent).not.toHaveBeenCalled();
  });
});

describe('a subscription', () => {
  const topic = 'library';
  const listener = { onEvent: vi.fn(), onGap: vi.fn(), onError: vi.fn() };
  let unsubscribe: () => void;

  const confirm = (epoch: string, seq: number, recovered: boolean) =>
    FakeSocket.newest.answerLast({ type: 'done', epoch, seq, recovered });
  const publish = (seq: number) => FakeSocket.newest.deliver({ topic, seq, type: 'changed' });

  beforeEach(() => {
    unsubscribe = client.subscribe(topic, listener);
    confirm('a', 4, false);
    vi.clearAllMocks();
  });

  test('resumes after the last event seen', async () => {
    publish(5);
    await reconnect();
    expect(lastSent()).toMatchObject({ op: 'subscribe', topic, after: { epoch: 'a', seq: 5 } });
    confirm('a', 6, true);
    publish(6);
    expect(listener.onEvent).toHaveBeenCalledTimes(2);
    expect(listener.onGap).not.toHaveBeenCalled();
  });

  test('passes on an event from before it began, without moving back', async () => {
    publish(2);
    expect(listener.onEvent).toHaveBeenCalledOnce();
    await reconnect();
    expect(lastSent()).toMatchObject({ after: { epoch: 'a', seq: 4 } });
  });

  test('keeps its place when a replay is cut short', async () => {
    await reconnect();
    confirm('a', 9, true);
    await reconnect();
    expect(lastSent()).toMatchObject({ after: { epoch: 'a', seq: 4 } });
  });

  test('reports a gap and follows the new epoch after a server restart', async () => {
    await reconnect();
    confirm('b', 0, false);
    expect(listener.onGap).toHaveBeenCalledOnce();
    await reconnect();
    expect(lastSent()).toMatchObject({ after: { epoch: 'b', seq: 0 } });
  });

  test('reports lagging as a gap', () => {
    FakeSocket.newest.deliver({ topic, type: 'lagged', dropped: 3 });
    expect(listener.onGap).toHaveBeenCalledOnce();
  });

  test('ends for good when unsubscribed', async () => {
    unsubscribe();
    expect(lastSent()).toMatchObject({ op: 'unsubscribe', topic });
    publish(5);
    await reconnect();
    expect(FakeSocket.newest.sent).toEqual([]);
    expect(listener.onEvent).not.toHaveBeenCalled();
  });

  describe('that is refused', () => {
    const refuse = (code: string) => FakeSocket.newest.answerLast({ type: 'failed', code, message: 'No.' });
    const attempts = () => FakeSocket.newest.sent.filter(({ op }) => op === 'subscribe').length;

    async function refuseAndAwaitRetry(): Promise<number> {
      const refusedAtMs = Date.now();
      refuse('overloaded');
      await vi.advanceTimersToNextTimerAsync();
      expect(lastSent()).toMatchObject({ op: 'subscribe', topic, after: { epoch: 'a', seq: 4 } });
      return Date.now() - refusedAtMs;
    }

    beforeEach(reconnect);

    test('as overloaded backs off up to a limit, and starts over once confirmed', async () => {
      const delaysMs = [];
      for (let attempt = 0; attempt < 7; attempt++) delaysMs.push(await refuseAndAwaitRetry());
      expect(delaysMs).toEqual([250, 500, 1000, 2000, 4000, 8000, 8000]);
      confirm('a', 4, true);
      publish(4);
      expect(listener.onEvent).toHaveBeenCalledOnce();
      expect(listener.onError).not.toHaveBeenCalled();
      await reconnect();
      expect(await refuseAndAwaitRetry()).toBe(250);
    });

    test('is not retried once unsubscribed', async () => {
      refuse('overloaded');
      unsubscribe();
      await vi.advanceTimersByTimeAsync(SILENCE_LIMIT_MS);
      expect(attempts()).toBe(1);
    });

    test('is not retried when the refusal comes after unsubscribing', async () => {
      const id = lastSent()?.id;
      unsubscribe();
      FakeSocket.newest.deliver({ id, type: 'failed', code: 'overloaded', message: 'No.' });
      await vi.advanceTimersByTimeAsync(SILENCE_LIMIT_MS);
      expect(attempts()).toBe(1);
    });

    test('is sent once on a connection that opens during the back-off', async () => {
      await refuseAndAwaitRetry();
      refuse('overloaded');
      await reconnect();
      await vi.advanceTimersByTimeAsync(SILENCE_LIMIT_MS);
      expect(attempts()).toBe(1);
    });

    test('leaves no timer behind a closed client', () => {
      refuse('overloaded');
      client.close();
      expect(vi.getTimerCount()).toBe(0);
    });

    test('for another reason reports it, and is not retried', async () => {
      refuse('not_found');
      await vi.advanceTimersByTimeAsync(SILENCE_LIMIT_MS);
      expect(listener.onError).toHaveBeenCalledExactlyOnceWith(expect.objectContaining({ code: 'not_found' }));
      expect(attempts()).toBe(1);
    });
  });
});
