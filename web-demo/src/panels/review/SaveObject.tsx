import type { Signal } from '@preact/signals';
import type { ObjectFields } from '../../client/index.ts';
import { trackTitle } from '../../state/review/layerView.ts';
import type { Review } from '../../state/review/review.ts';
import { Field, submitting } from '../../ui/Field.tsx';
import { useAction } from '../../ui/useAction.ts';
import { LABEL_SUGGESTIONS } from './LabelSuggestions.tsx';

interface Props {
  review: Review;
  label: Signal<string>;
  shape: Pick<ObjectFields, 'frame' | 'box' | 'rle'>;
  onSaved: () => void;
  autofocus?: boolean;
}

/** Puts a box or a mask into a new track, or into the selected one. */
export function SaveObject({ review, label, shape, onSaved, autofocus }: Props) {
  const { busy, run } = useAction();
  const selected = review.view.value?.selected.value;
  const save = (target: Pick<ObjectFields, 'track' | 'label'>) =>
    run(async () => {
      if (!(await review.saveObject({ ...shape, ...target }))) return;
      label.value = '';
      onSaved();
    });
  return (
    <form class="stack" onSubmit={submitting(() => save({ label: label.value.trim() }))}>
      <div class="row bottom">
        <Field label="Label of a new track">
          <input
            required
            autofocus={autofocus}
            list={LABEL_SUGGESTIONS}
            value={label.value}
            onInput={(event) => (label.value = event.currentTarget.value)}
          />
        </Field>
        <button class="primary" disabled={busy}>
          Save
        </button>
      </div>
      {selected && (
        <button type="button" disabled={busy} onClick={() => save({ track: selected.track })}>
          <span class="ellipsis">Save into {trackTitle(selected)}</span>
        </button>
      )}
    </form>
  );
}
