import type { ComponentChildren } from 'preact';
import { Failure } from './Callout.tsx';
import { Dialog } from './Dialog.tsx';
import { useAction } from './useAction.ts';

interface Props {
  question: string;
  consequence: string;
  /** The name of the button that goes ahead. */
  action: string;
  /** The dialog closes when it succeeds, unless it gives false. */
  onConfirm: () => unknown;
  onClose: () => void;
  children?: ComponentChildren;
}

/** Asks before something is lost. */
export function Confirm({ question, consequence, action, onConfirm, onClose, children }: Props) {
  const { busy, failure, run } = useAction();
  const confirm = async () => (await onConfirm()) !== false && onClose();
  return (
    <Dialog title={question} onClose={onClose}>
      <p class="muted">{consequence}</p>
      {children}
      <Failure message={failure} />
      <footer class="row">
        <button type="button" onClick={onClose}>
          Keep
        </button>
        <button type="button" class="danger" onClick={() => busy || run(confirm)}>
          {action}
        </button>
      </footer>
    </Dialog>
  );
}
