import type { LayerView } from '../../state/review/layerView.ts';
import { ScoreSlider } from '../../ui/Field.tsx';
import { labelColour } from '../../ui/labelColour.ts';
import { Swatch } from '../../ui/Swatch.tsx';

export function Filters({ view }: { view: LayerView }) {
  const { hiddenLabels, leastScore, tracksPerLabel } = view;
  return (
    <section class="filters stack" aria-label="Filters">
      <div class="chips" role="group" aria-label="Shown labels">
        {[...tracksPerLabel.value].map(([label, tracks]) => (
          <button
            key={label}
            type="button"
            aria-pressed={!hiddenLabels.value.includes(label)}
            onClick={() => view.toggleLabel(label)}
          >
            <Swatch colour={labelColour(label)} />
            <span class="ellipsis">{label}</span>
            <span class="muted numeric">{tracks}</span>
          </button>
        ))}
      </div>
      <ScoreSlider label="Least score" value={leastScore.value} onInput={(score) => (leastScore.value = score)} />
    </section>
  );
}
