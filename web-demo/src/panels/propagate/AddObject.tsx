import type { Workspace } from '../../state/workspace/workspace.ts';
import { Field, submitting } from '../../ui/Field.tsx';
import { LABEL_SUGGESTIONS } from '../review/LabelSuggestions.tsx';
import type { PointedPrompt } from './pointedPrompt.ts';

export function AddObject({
  segmenter,
  review,
  propagator,
  keepDraft,
  pointed,
}: Workspace & { pointed: PointedPrompt }) {
  const label = keepDraft('objectLabel', '');
  const fallbackLabel = pointed.label ?? 'object';
  const add = () => {
    propagator.staged.add(label.value.trim() || fallbackLabel, pointed);
    label.value = '';
    segmenter.clear();
    review.view.value?.select(undefined);
  };
  return (
    <form class="row bottom" onSubmit={submitting(add)}>
      <Field label="Object label">
        <input
          list={LABEL_SUGGESTIONS}
          placeholder={fallbackLabel}
          value={label.value}
          onInput={(event) => (label.value = event.currentTarget.value)}
        />
      </Field>
      <button class="primary" title={`${pointed.title}, as a new object`}>
        Add object
      </button>
    </form>
  );
}
