import { useState } from 'preact/hooks';
import { hasCode } from '../client/index.ts';
import { Failure } from './Callout.tsx';
import { Confirm } from './Confirm.tsx';

const HOLDS_WORK = 'It has edits, annotations or an unfinished job, which would be lost too.';

interface Props {
  name: string;
  consequence: string;
  remove: (force: boolean) => Promise<unknown>;
  onClose: () => void;
}

export function ConfirmDelete({ name, consequence, remove, onClose }: Props) {
  // The server objects once if work would be lost; the user may then insist.
  const [force, setForce] = useState(false);
  const confirm = () =>
    remove(force).catch((error: unknown) => {
      if (force || !hasCode(error, 'conflict')) throw error;
      setForce(true);
      return false;
    });
  return (
    <Confirm
      question={`Delete ${name}?`}
      consequence={consequence}
      action={force ? 'Delete anyway' : 'Delete'}
      onConfirm={confirm}
      onClose={onClose}
    >
      {force && <Failure message={HOLDS_WORK} />}
    </Confirm>
  );
}
