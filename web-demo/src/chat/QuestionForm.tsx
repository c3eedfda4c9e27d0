import { useState } from 'preact/hooks';
import { submitting } from '../ui/Field.tsx';
import { QuestionRow } from '../ui/QuestionRow.tsx';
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
      <QuestionRow
        label="Question"
        placeholder="Ask a question"
        value={question}
        canAsk={canAsk}
        onInput={setQuestion}
        onStop={isAnswering ? () => conversation.stop() : undefined}
      />
    </form>
  );
}
