import { useState } from 'preact/hooks';
import { submitting } from '../ui/Field.tsx';
import type { Workspace } from '../viewer/workspace.ts';
import { currentSubject } from './subject.ts';
import { SubjectPicker } from './SubjectPicker.tsx';

export function QuestionForm(workspace: Workspace) {
  const { playhead, conversation } = workspace;
  const [question, setQuestion] = useState('');
  const subject = currentSubject(workspace);
  const isAnswering = conversation.isAnswering.value;
  const canAsk = subject !== undefined && question.trim() !== '' && !isAnswering;
  const ask = () => {
    if (!canAsk) return;
    // Otherwise the next question would be about another frame.
    playhead.pause();
    void conversation.ask(question.trim(), subject);
    setQuestion('');
  };
  return (
    <form class="question-form stack" onSubmit={submitting(ask)}>
      <SubjectPicker {...workspace} />
      <div class="row">
        <input
          class="grow"
          aria-label="Question"
          placeholder="Ask a question"
          autocomplete="off"
          value={question}
          onInput={(event) => setQuestion(event.currentTarget.value)}
        />
        {/* Keyed, so that a press on Stop cannot end as a press on Ask. */}
        {isAnswering ? (
          <button key="stop" type="button" onClick={() => conversation.stop()}>
            Stop
          </button>
        ) : (
          <button key="ask" class="primary" disabled={!canAsk}>
            Ask
          </button>
        )}
      </div>
    </form>
  );
}
