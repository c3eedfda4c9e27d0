import { drafts } from '../../state/browser/drafts.ts';
import type { Feed } from '../../state/live/feed.ts';
import { updateSource } from '../../state/live/sources.ts';
import { isViewOnly } from '../../state/server/server.ts';
import { submitting } from '../../ui/Field.tsx';
import { QuestionRow } from '../../ui/QuestionRow.tsx';
import type { SourceParts } from './sourceParts.ts';

/** The last whole answer stays while the next is written, or there would be no time to read it. */
function Answers({ feed, question }: { feed: Feed; question: string }) {
  const answer = feed.answer.value?.question === question ? feed.answer.value : undefined;
  return (
    <div class="live-answers">
      {answer && <p class="live-answer">{answer.text}</p>}
      <p class={`live-draft ${answer ? 'muted' : ''}`}>{feed.draft.value?.text}</p>
    </div>
  );
}

function QuestionForm({ source: { name, question, opened_at }, feed, run }: SourceParts) {
  const typed = drafts.of(`${name}:${opened_at}`)<string | undefined>('question', undefined);
  const text = typed.value ?? question ?? '';
  const ask = async (question: string) => {
    await updateSource(name, { question });
    feed.draft.value = undefined;
    typed.value = undefined;
  };
  const isStanding = Boolean(question) && text.trim() === question;
  return (
    <form onSubmit={submitting(() => run(() => ask(text.trim())))}>
      <QuestionRow
        label="Standing question"
        placeholder="Such as: is anyone at the door?"
        value={text}
        canAsk={text.trim() !== ''}
        onInput={(value) => (typed.value = value)}
        onStop={isStanding ? () => run(() => ask('')) : undefined}
      />
    </form>
  );
}

export function QuestionPanel(parts: SourceParts) {
  const { question } = parts.source;
  if (isViewOnly.value && !question) return null;
  return (
    <section class="stack" aria-label="Question">
      <h2>Standing question</h2>
      {isViewOnly.value ? <strong>{question}</strong> : <QuestionForm {...parts} />}
      {question ? (
        <Answers feed={parts.feed} question={question} />
      ) : (
        <small class="muted">It is answered again and again, about the newest picture.</small>
      )}
    </section>
  );
}
