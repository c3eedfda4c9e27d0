import { batch, computed, type Signal, signal } from '@preact/signals';
import {
  type ChatDone,
  type ChatMessage,
  type ClipPart,
  type FramePart,
  type FrameRange,
  hasCode,
  type SocketClient,
} from '../../client/index.ts';
import { messageOf } from '../../ui/format.ts';
import type { Keep } from '../browser/kept.ts';

export type SubjectKind = 'frame' | 'range' | 'object';

/** What a question is about. */
export interface Subject {
  title: string;
  part: FramePart | (ClipPart & FrameRange);
}

export interface Turn {
  subject: Subject;
  /** The subject differs from the one before, so its pictures go with this question. */
  showsSubject: boolean;
  question: string;
  reply: string;
  state: 'answering' | 'done' | 'stopped' | 'failed';
  /** How many of the oldest turns the model had no room for. */
  forgottenTurns: number;
  done?: ChatDone;
  failure?: string;
}

const TOO_LONG = 'This question is more than the model can take in. Shorten it, or ask about one frame.';
/** A reply that is cut off sooner than this was crowded out by the turns before it. */
const LEAST_ROOM_TOKENS = 200;

const wasCrowdedOut = ({ finish_reason, usage }: ChatDone) =>
  finish_reason === 'length' && usage.completion_tokens < LEAST_ROOM_TOKENS;

/** A turn that got no reply stays on screen, but the model never hears of it again. */
const isHistory = ({ state, reply }: Turn) => state !== 'failed' && reply !== '';

function messagesOf(turns: Turn[]): ChatMessage[] {
  return turns.flatMap(({ subject, showsSubject, question, reply }, index): ChatMessage[] => [
    // The turn that first showed the subject may have been forgotten.
    {
      role: 'user',
      content: [...(showsSubject || index === 0 ? [subject.part] : []), { type: 'text', text: question }],
    },
    ...(reply ? [{ role: 'assistant' as const, content: reply }] : []),
  ]);
}

/** Questions and replies. Earlier turns go back unchanged, so that the server can reuse their work. */
export class Conversation {
  readonly subjectKind: Signal<SubjectKind>;
  private readonly ended: Signal<readonly Turn[]>;
  /** Apart from the others, so that its every word is not stored. */
  private readonly answering = signal<Turn | undefined>(undefined);
  readonly turns = computed(() => this.ended.value.concat(this.answering.value ?? []));
  readonly isAnswering = computed(() => this.answering.value !== undefined);
  private request: AbortController | undefined;

  constructor(
    private readonly socket: Pick<SocketClient, 'request'>,
    keep: Keep,
  ) {
    this.subjectKind = keep<SubjectKind>('subjectKind', 'frame');
    this.ended = keep<readonly Turn[]>('chat', []);
  }

  async ask(question: string, subject: Subject): Promise<void> {
    if (this.isAnswering.value) return;
    const history = this.ended.value.filter(isHistory);
    const showsSubject = JSON.stringify(history.at(-1)?.subject.part) !== JSON.stringify(subject.part);
    const forgottenTurns = history.at(-1)?.forgottenTurns ?? 0;
    const turn: Turn = { subject, showsSubject, question, reply: '', state: 'answering', forgottenTurns };
    const { signal } = (this.request = new AbortController());
    try {
      const done = await this.answer(turn, history, signal);
      if (!signal.aborted) this.end({ state: 'done', done });
    } catch (error) {
      const failure = hasCode(error, 'context_exceeded') ? TOO_LONG : messageOf(error);
      if (!signal.aborted) this.end({ state: 'failed', failure });
    }
  }

  /** Asks the last question again, in its place. */
  async retry(): Promise<void> {
    const last = this.ended.value.at(-1);
    if (!last || this.isAnswering.value) return;
    this.ended.value = this.ended.value.slice(0, -1);
    await this.ask(last.question, last.subject);
  }

  /** The turn is kept at once, so this also serves a page that is closing. */
  stop(): void {
    this.request?.abort();
    this.end({ state: 'stopped' });
  }

  clear(): void {
    this.stop();
    this.ended.value = [];
  }

  /** Forgets old turns until there is room. Half go at once, so that the server can reuse the rest for a while. */
  private async answer(turn: Turn, history: Turn[], signal: AbortSignal): Promise<ChatDone> {
    signal.throwIfAborted();
    this.answering.value = turn;
    const remembered = history.slice(turn.forgottenTurns);
    try {
      const done = await this.socket.request(
        'chat',
        // Greedy, because a small model that samples makes things up about the picture.
        { messages: messagesOf([...remembered, turn]), temperature: 0 },
        { onEvent: ({ type, text }) => type === 'token' && this.append(text), signal },
      );
      if (remembered.length === 0 || !wasCrowdedOut(done)) return done;
    } catch (error) {
      if (remembered.length === 0 || !hasCode(error, 'context_exceeded')) throw error;
    }
    const forgottenTurns = turn.forgottenTurns + Math.ceil(remembered.length / 2);
    return this.answer({ ...turn, forgottenTurns }, history, signal);
  }

  private append(text: string): void {
    const turn = this.answering.value;
    if (turn) this.answering.value = { ...turn, reply: turn.reply + text };
  }

  private end(outcome: Partial<Turn>): void {
    const turn = this.answering.value;
    if (!turn) return;
    batch(() => {
      this.answering.value = undefined;
      this.ended.value = [...this.ended.value, { ...turn, ...outcome }];
    });
  }
}
