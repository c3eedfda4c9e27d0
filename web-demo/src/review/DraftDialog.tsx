import { Failure } from '../ui/Callout.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import type { Review } from './review.ts';
import { SaveObject } from './SaveObject.tsx';

export function DraftDialog({ review }: { review: Review }) {
  const draft = review.draft.value;
  const close = () => (review.draft.value = undefined);
  if (!draft) return null;
  return (
    <Dialog title={`New box on frame ${draft.frame}`} onClose={close}>
      <SaveObject autofocus review={review} shape={draft} onSaved={close} />
      <Failure message={review.editFailure.value} />
    </Dialog>
  );
}
