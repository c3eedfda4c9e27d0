import type { Workspace } from '../../state/workspace/workspace.ts';
import { Failure } from '../../ui/Callout.tsx';
import { Dialog } from '../../ui/Dialog.tsx';
import { SaveObject } from './SaveObject.tsx';

export function DraftDialog({ review, keepDraft }: Workspace) {
  const draft = review.draft.value;
  const close = () => (review.draft.value = undefined);
  if (!draft) return null;
  return (
    <Dialog title={`New box on frame ${draft.frame}`} onClose={close}>
      <SaveObject autofocus review={review} label={keepDraft('boxLabel', '')} shape={draft} onSaved={close} />
      <Failure message={review.editFailure.value} />
    </Dialog>
  );
}
