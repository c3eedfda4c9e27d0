import { useState } from 'preact/hooks';
import { LABEL_SUGGESTIONS } from '../review/LabelSuggestions.tsx';
import { Field, submitting } from '../ui/Field.tsx';
import type { Workspace } from '../viewer/workspace.ts';
import type { PointedPrompt } from './pointedPrompt.ts';

export function AddObject({ segmenter, review, propagator, pointed }: Workspace & { pointed: PointedPrompt }) {
  const [label, setLabel] = useState('');
  const fallbackLabel = pointed.label ?? 'object';
  const add = () => {
    propagator.staged.add(label.trim() || fallbackLabel, pointed);
    segmenter.clear();
    review.view.value?.select(undefined);
  };
  return (
    <form class="row bottom" onSubmit={submitting(add)}>
      <Field label="Object label">
        <input
          list={LABEL_SUGGESTIONS}
          placeholder={fallbackLabel}
          value={label}
          onInput={(event) => setLabel(event.currentTarget.value)}
        />
      </Field>
      <button class="primary" title={`${pointed.title}, as a new object`}>
        Add object
      </button>
    </form>
  );
}
