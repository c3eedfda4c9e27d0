import { useState } from 'preact/hooks';
import { hasCode } from '../client/index.ts';
import { Failure } from './Callout.tsx';
import { Dialog } from './Dialog.tsx';
import { useAction } from './useAction.ts';

interface Props {
  name: string;
  consequence: string;
  remove: (force: boolean) => Promise<unknown>;
  onClose: () => void;
}

export function ConfirmDelete({ name, consequence, remove, onClose }: Props) {
  // The server objects once if work would be lost; the user may then insist.
  const [force, setForce] = useState(false);
  const { busy, failure, run } = useAction();
  const confirm = async () => {
    try {
      await remove(force);
    } catch (error) {
      if (hasCode(error, 'conflict')) setForce(true);
      throw error;
    }
    onClose();
  };
  return (
    <Dialog title={`Delete ${name}?`} onClose={onClose}>
      <p class="muted">{consequence}</p>
      <Failure message={failure} />
      <footer class="row">
        <button type="button" onClick={onClose}>
          Keep
        </button>
        <button type="button" class="danger" onClick={() => busy || run(confirm)}>
          {force ? 'Delete anyway' : 'Delete'}
        </button>
      </footer>
    </Dialog>
  );
}
