import { batch, computed, type Signal, signal } from '@preact/signals';
import type { Keep } from '../app/kept.ts';
import {
  type ChatDone,
  type ChatMessage,
  type ClipPart,
  type FramePart,
  type FrameRange,
  type SocketClient,
} from '../client/index.ts';
import { messageOf } from '../ui/format.ts';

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
  done?: ChatDone;
  failure?: string;
}

/** A turn that got no reply stays on screen, but the model never hears of it again. */
const isHistory = ({ state, reply }: Turn) => state !== 'failed' && reply !== '';

function questionOf({ subject, showsSubject, question }: Turn): ChatMessage {
  return { role: 'user', content: [...(showsSubject ? [subject.part] : []), { type: 'text', text: question }] };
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
    const turn: Turn = { subject, showsSubject, question, reply: '', state: 'answering' };
    const { signal } = (this.request = new AbortController());
    this.answering.value = turn;
    const earlier = history.flatMap((past): ChatMessage[] => [
      questionOf(past),
      { role: 'assistant', content: past.reply },
    ]);
    try {
      const done = await this.socket.request(
        'chat',
        // Greedy, because a small model that samples makes things up about the picture.
        { messages: [...earlier, questionOf(turn)], temperature: 0 },
        { onEvent: ({ type, text }) => type === 'token' && this.append(text), signal },
      );
      if (!signal.aborted) this.end({ state: 'done', done });
    } catch (error) {
      if (!signal.aborted) this.end({ state: 'failed', failure: messageOf(error) });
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
