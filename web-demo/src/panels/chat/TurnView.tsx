import type { ChatDone } from '../../client/index.ts';
import type { Playhead } from '../../state/player/playhead.ts';
import type { Turn } from '../../state/workspace/conversation.ts';
import { Callout, Failure } from '../../ui/Callout.tsx';
import { formatCount } from '../../ui/format.ts';

function Outcome({ finish_reason, usage, images_encoded, images_omitted }: ChatDone) {
  const facts = [
    `${formatCount(usage.completion_tokens, 'token')}${finish_reason === 'length' ? ', cut off at the limit' : ''}`,
    `${formatCount(images_encoded, 'image')} encoded`,
    `${usage.prompt_tokens_details.cached_tokens} of ${usage.prompt_tokens} prompt tokens cached`,
  ];
  return (
    <>
      <small class="muted">{facts.join(' · ')}</small>
      {images_omitted > 0 && (
        <Callout tone="warning">{`The server's limit left out ${formatCount(images_omitted, 'earlier image')}.`}</Callout>
      )}
    </>
  );
}

interface Props {
  turn: Turn;
  playhead: Playhead;
  onRetry?: () => void;
}

export function TurnView({ turn, playhead, onRetry }: Props) {
  const { title, part } = turn.subject;
  return (
    <article class="turn" aria-busy={turn.state === 'answering'}>
      {turn.showsSubject && (
        <div class="chips">
          <button type="button" onClick={() => playhead.seek(part.type === 'clip' ? part.first : part.frame)}>
            <span class="ellipsis">{title}</span>
          </button>
        </div>
      )}
      <p class="question">{turn.question}</p>
      <p class="reply">{turn.reply}</p>
      {turn.state === 'stopped' && <small class="muted">Stopped</small>}
      {turn.done && <Outcome {...turn.done} />}
      {turn.done && turn.forgottenTurns > 0 && (
        <small class="muted">{`To make room, the model no longer sees the oldest ${turn.forgottenTurns === 1 ? 'question' : `${turn.forgottenTurns} questions`}.`}</small>
      )}
      <Failure message={turn.failure} onRetry={onRetry} />
    </article>
  );
}
