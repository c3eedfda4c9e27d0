import type { Quality } from '../../client/index.ts';
import type { Workspace } from '../../state/workspace/workspace.ts';
import type { Action } from '../../ui/useAction.ts';

const QUALITY_NAMES = { '': 'Default quality', draft: 'Draft: faster', full: 'Full: finer edges' };

export function TrackControls({ playhead, review, propagator, action }: Workspace & { action: Action }) {
  const { quality, staged } = propagator;
  const marks = review.marks.value;
  const isMarked = (marks.first ?? marks.last) !== undefined;
  return (
    <>
      <div class="row">
        <select
          class="grow"
          aria-label="Quality"
          value={quality.value ?? ''}
          onChange={(event) => (quality.value = (event.currentTarget.value as Quality | '') || undefined)}
        >
          {Object.entries(QUALITY_NAMES).map(([value, name]) => (
            <option key={value} value={value}>
              {name}
            </option>
          ))}
        </select>
        <button
          type="button"
          class="primary"
          disabled={staged.all.value.length === 0 || action.busy}
          onClick={() => action.run(() => propagator.trackStaged())}
        >
          Track
        </button>
      </div>
      {isMarked ? (
        <div class="row">
          <small class="grow muted">{`Track covers frames ${marks.first ?? 0} – ${marks.last ?? playhead.times.lastFrame} only.`}</small>
          <button type="button" onClick={() => (review.marks.value = {})}>
            Whole video
          </button>
        </div>
      ) : (
        <small class="muted">The whole video, unless a range is marked with I and O.</small>
      )}
    </>
  );
}
