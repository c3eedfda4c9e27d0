import { signal } from '@preact/signals';
import { expect, test } from 'vitest';
import { cancelledError, type ChatRequest, FramewireError, type RequestOptions } from '../src/client/index.ts';
import { Conversation, type Subject } from '../src/state/workspace/conversation.ts';

const frame = (frame: number): Subject => ({ title: '', part: { type: 'frame', media: 'm', frame } });
const text = (text: string) => ({ type: 'text', text });

function setUp() {
  const requests: (ChatRequest & {
    say(text: string, type?: 'reasoning'): void;
    finish(done?: object): void;
    fail(error: Error): void;
  })[] = [];
  const request = (_op: string, fields: ChatRequest, { onEvent, signal }: RequestOptions<'chat'>) =>
    new Promise((finish, fail) => {
      signal?.addEventListener('abort', () => fail(cancelledError()));
      requests.push({
        ...fields,
        say: (text, type) => onEvent?.({ id: 1, type: type ?? 'token', text }),
        finish: (done = { finish_reason: 'stop' }) => finish(done),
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

/** A model with room for `mostMessages`. Asked for more, it does what `whenFull` does. */
function setUpSmallModel(mostMessages: number, whenFull: () => object) {
  const answered: ChatRequest['messages'][] = [];
  const request = async (_op: string, { messages }: ChatRequest, { onEvent }: RequestOptions<'chat'>) => {
    await Promise.resolve();
    onEvent?.({ id: 1, type: 'token', text: 'Yes' });
    if (messages.length > mostMessages || JSON.stringify(messages).includes('huge')) return whenFull();
    answered.push(messages);
    return { finish_reason: 'stop' };
  };
  return { answered, conversation: new Conversation({ request } as never, (_name, initial) => signal(initial)) };
}

function refuse(): never {
  throw new FramewireError('context_exceeded', 'see `max_chat_images`');
}

test.each([
  ['refuses', refuse],
  ['cuts the reply short', () => ({ finish_reason: 'length', usage: { completion_tokens: 1 } })],
])('when a full model %s, the oldest turns go and the subject stays', async (_, whenFull) => {
  const { conversation, answered } = setUpSmallModel(7, whenFull);
  for (const question of 'abcdef') await conversation.ask(question, frame(1));
  expect(conversation.turns.value.map(({ reply }) => reply)).toEqual(Array(6).fill('Yes'));
  expect(answered.map((messages) => messages.length)).toEqual([1, 3, 5, 7, 5, 7]);
  expect(answered.at(-1)?.[0]?.content).toEqual([frame(1).part, text('c')]);
});

test('a question that is too long by itself says so plainly, and costs no history', async () => {
  const { conversation, answered } = setUpSmallModel(Infinity, refuse);
  for (const question of ['a', 'huge', 'b']) await conversation.ask(question, frame(1));
  expect(conversation.turns.value[1]?.failure).toMatch(/Shorten it/);
  expect(answered.at(-1)).toHaveLength(3);
});
