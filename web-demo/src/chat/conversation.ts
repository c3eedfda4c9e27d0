import { computed, signal } from '@preact/signals';
import {
  type ChatDone,
  type ChatMessage,
  type ClipPart,
  type FramePart,
  type FrameRange,
  hasCode,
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
  readonly subjectKind = signal<SubjectKind>('frame');
  readonly turns = signal<readonly Turn[]>([]);
  readonly isAnswering = computed(() => this.turns.value.at(-1)?.state === 'answering');
  private request: AbortController | undefined;

  constructor(private readonly socket: Pick<SocketClient, 'request'>) {}

  async ask(question: string, subject: Subject): Promise<void> {
    if (this.isAnswering.value) return;
    const history = this.turns.value.filter(isHistory);
    const showsSubject = JSON.stringify(history.at(-1)?.subject.part) !== JSON.stringify(subject.part);
    let turn: Turn = { subject, showsSubject, question, reply: '', state: 'answering' };
    this.turns.value = [...this.turns.value, turn];
    // By identity, so that the end of a discarded turn cannot touch a newer conversation.
    const update = (change: Partial<Turn>) => {
      const before = turn;
      turn = { ...turn, ...change };
      this.turns.value = this.turns.value.map((other) => (other === before ? turn : other));
    };

    const earlier = history.flatMap((past): ChatMessage[] => [
      questionOf(past),
      { role: 'assistant', content: past.reply },
    ]);
    this.request = new AbortController();
    try {
      const done = await this.socket.request(
        'chat',
        // Greedy, because a small model that samples makes things up about the picture.
        { messages: [...earlier, questionOf(turn)], temperature: 0 },
        {
          onEvent: ({ type, text }) => type === 'token' && update({ reply: turn.reply + text }),
          signal: this.request.signal,
        },
      );
      update({ state: 'done', done });
    } catch (error) {
      update(hasCode(error, 'cancelled') ? { state: 'stopped' } : { state: 'failed', failure: messageOf(error) });
    }
  }

  /** Asks the last question again, in its place. */
  async retry(): Promise<void> {
    const last = this.turns.value.at(-1);
    if (!last || this.isAnswering.value) return;
    this.turns.value = this.turns.value.slice(0, -1);
    await this.ask(last.question, last.subject);
  }

  stop(): void {
    this.request?.abort();
  }

  clear(): void {
    this.stop();
    this.turns.value = [];
  }
}
