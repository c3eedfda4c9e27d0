import { signal } from '@preact/signals';
import { expect, test } from 'vitest';
import { Conversation, type Subject } from '../src/chat/conversation.ts';
import { cancelledError, type ChatRequest, FramewireError, type RequestOptions } from '../src/client/index.ts';

const frame = (frame: number): Subject => ({ title: '', part: { type: 'frame', media: 'm', frame } });
const text = (text: string) => ({ type: 'text', text });

function setUp() {
  const requests: (ChatRequest & {
    say(text: string, type?: 'reasoning'): void;
    finish(): void;
    fail(error: Error): void;
  })[] = [];
  const request = (_op: string, fields: ChatRequest, { onEvent, signal }: RequestOptions<'chat'>) =>
    new Promise<void>((finish, fail) => {
      signal?.addEventListener('abort', () => fail(cancelledError()));
      requests.push({
        ...fields,
        say: (text, type) => onEvent?.({ id: 1, type: type ?? 'token', text }),
        finish,
        fail,
      });
    });
  const conversation = new Conversation({ request } as never, (_name, initial) => signal(initial));
  const exchange = async (question: string, subject: Subject, tokens: string[], end?: () => void) => {
    const asked = conversation.ask(question, subject);
    for (const token of tokens) requests.at(-1)?.say(token);
    (end ?? requests.at(-1)?.finish)?.();
    await asked;
  };
  return { conversation, requests, exchange };
}

test('history goes back unchanged, with pictures only where the subject changed', async () => {
  const { requests, exchange } = setUp();
  await exchange('a', frame(1), ['One', ' cat. ']);
  await exchange('b', frame(1), ['Two']);
  await exchange('c', frame(2), []);
  expect(requests[2]?.messages).toEqual([
    { role: 'user', content: [frame(1).part, text('a')] },
    { role: 'assistant', content: 'One cat. ' },
    { role: 'user', content: [text('b')] },
    { role: 'assistant', content: 'Two' },
    { role: 'user', content: [frame(2).part, text('c')] },
  ]);
});

test('reasoning is no part of the reply', async () => {
  const { conversation, requests } = setUp();
  const asked = conversation.ask('a', frame(1));
  requests[0]?.say('Whiskers, so...', 'reasoning');
  requests[0]?.say('A cat.');
  requests[0]?.finish();
  await asked;
  expect(conversation.turns.value[0]?.reply).toBe('A cat.');
});

test('a stopped reply is history, unless it is empty', async () => {
  const { conversation, requests, exchange } = setUp();
  await exchange('a', frame(1), [], () => conversation.stop());
  await exchange('b', frame(1), ['Half'], () => conversation.stop());
  await exchange('c', frame(1), []);
  expect(conversation.turns.value.map(({ state }) => state)).toEqual(['stopped', 'stopped', 'done']);
  expect(requests[2]?.messages.map(({ content }) => content)).toEqual([
    [frame(1).part, text('b')],
    'Half',
    [text('c')],
  ]);
});

test('a failed turn keeps its message, and is retried in its place', async () => {
  const { conversation, requests, exchange } = setUp();
  await exchange('a', frame(1), ['Par'], () => requests[0]?.fail(new FramewireError('overloaded', 'Busy.')));
  expect(conversation.turns.value).toMatchObject([{ state: 'failed', failure: 'Busy.' }]);
  void conversation.retry();
  expect(requests[1]?.messages).toEqual(requests[0]?.messages);
  expect(conversation.turns.value).toMatchObject([{ state: 'answering', reply: '' }]);
});

test('the end of a discarded turn leaves the new conversation alone', async () => {
  const { conversation } = setUp();
  const discarded = conversation.ask('a', frame(1));
  conversation.clear();
  void conversation.ask('b', frame(1));
  await discarded;
  expect(conversation.turns.value).toMatchObject([{ question: 'b', state: 'answering', showsSubject: true }]);
});
