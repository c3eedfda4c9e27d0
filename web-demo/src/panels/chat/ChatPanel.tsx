import type { Workspace } from '../../state/workspace/workspace.ts';
import './chat.css';
import { QuestionForm } from './QuestionForm.tsx';
import { Transcript } from './Transcript.tsx';

export function ChatPanel(workspace: Workspace) {
  const { conversation } = workspace;
  return (
    <>
      <div class="chat-head row">
        <h2 class="grow">Chat</h2>
        <button type="button" disabled={conversation.turns.value.length === 0} onClick={() => conversation.clear()}>
          New conversation
        </button>
      </div>
      <Transcript {...workspace} />
      <QuestionForm {...workspace} />
    </>
  );
}
