import type { Workspace } from '../../state/workspace/workspace.ts';
import { submitting } from '../../ui/Field.tsx';
import { QuestionRow } from '../../ui/QuestionRow.tsx';
import { currentSubject } from './subject.ts';
import { SubjectPicker } from './SubjectPicker.tsx';

export function QuestionForm(workspace: Workspace) {
  const { playhead, conversation, keepDraft } = workspace;
  const question = keepDraft('question', '');
  const subject = currentSubject(workspace);
  const isAnswering = conversation.isAnswering.value;
  const canAsk = subject !== undefined && question.value.trim() !== '' && !isAnswering;
  const ask = () => {
    if (!canAsk) return;
    // Otherwise the next question would be about another frame.
    playhead.pause();
    void conversation.ask(question.value.trim(), subject);
    question.value = '';
  };
  return (
    <form class="question-form stack" onSubmit={submitting(ask)}>
      <SubjectPicker {...workspace} />
      <QuestionRow
        label="Question"
        placeholder="Ask a question"
        value={question.value}
        canAsk={canAsk}
        onInput={(typed) => (question.value = typed)}
        onStop={isAnswering ? () => conversation.stop() : undefined}
      />
    </form>
  );
}
