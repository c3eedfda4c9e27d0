import { useComputed } from '@preact/signals';
import type { Review } from '../../state/review/review.ts';

export const LABEL_SUGGESTIONS = 'layer-labels';

/** Offers the layer's labels to the fields whose `list` is `LABEL_SUGGESTIONS`. */
export function LabelSuggestions({ review }: { review: Review }) {
  const labels = useComputed(() => [...(review.view.value?.tracksPerLabel.value.keys() ?? [])]);
  return (
    <datalist id={LABEL_SUGGESTIONS}>
      {labels.value.map((label) => (
        <option key={label} value={label} />
      ))}
    </datalist>
  );
}
