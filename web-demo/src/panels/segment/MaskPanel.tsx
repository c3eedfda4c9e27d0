import type { Segmenter, Selection } from '../../state/workspace/segmenter.ts';
import { Failure } from '../../ui/Callout.tsx';
import { Facts } from '../../ui/Facts.tsx';
import { formatMs } from '../../ui/format.ts';
import { ProgressBar } from '../../ui/ProgressBar.tsx';
import { Segmented } from '../../ui/Segmented.tsx';

const CLICK_MODES = [
  { value: 1, name: 'Include' },
  { value: 0, name: 'Exclude' },
] as const;

function Hints() {
  return (
    <ul class="hints muted">
      <li>
        <strong>Click</strong> an object to cut it out.
      </li>
      <li>
        <strong>Alt-click</strong> to exclude an area, or to remove a point.
      </li>
      <li>
        <strong>Drag</strong> to draw a box around it.
      </li>
    </ul>
  );
}

function Latency({ latencyMs: { draft, final }, serverTimings }: Selection) {
  const shown = (ms?: number) => ms !== undefined && formatMs(ms);
  const rows = {
    'Draft mask': shown(draft),
    'Final mask': shown(final),
    'Server queue': shown(serverTimings?.queue_ms),
    'Server compute': shown(serverTimings?.compute_ms),
  };
  return <Facts rows={rows} />;
}

function Result({ selection, segmenter }: { selection: Selection; segmenter: Segmenter }) {
  return (
    <>
      <div class="candidates" role="group" aria-label="Candidates">
        {selection.candidates.map(({ score, area }, rank) => (
          <button
            key={rank}
            type="button"
            aria-pressed={rank === selection.chosenRank}
            onClick={() => segmenter.choose(rank)}
          >
            <kbd>{rank + 1}</kbd>
            <span class="grow numeric">Score {score.toFixed(2)}</span>
            <span class="muted numeric">{Math.round(area).toLocaleString()} px</span>
          </button>
        ))}
      </div>
      <Latency {...selection} />
      {selection.pending && <ProgressBar label="Finding the mask" done={0} total={0} />}
      <Failure message={selection.failure} onRetry={() => segmenter.amend()} />
    </>
  );
}

export function MaskPanel({ segmenter, onClear }: { segmenter: Segmenter; onClear: () => void }) {
  const selection = segmenter.visible.value;
  return (
    <section class="stack" aria-label="Mask">
      <h2>Mask</h2>
      <div class="row">
        <Segmented label="What a click does" choices={CLICK_MODES} chosen={segmenter.clickLabel} />
        <button type="button" disabled={!selection} onClick={onClear}>
          Clear
        </button>
      </div>
      {selection ? <Result selection={selection} segmenter={segmenter} /> : <Hints />}
    </section>
  );
}
