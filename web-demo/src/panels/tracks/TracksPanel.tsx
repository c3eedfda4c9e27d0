import { isViewOnly } from '../../state/server/server.ts';
import type { Workspace } from '../../state/workspace/workspace.ts';
import { Filters } from './Filters.tsx';
import { TrackEditor } from './TrackEditor.tsx';
import { TrackList } from './TrackList.tsx';
import './tracks.css';

/** Draws without a pointer: the box starts in the middle, and its sides can then be typed. */
function AddBox({ media: { width, height }, playhead, review }: Workspace) {
  const frame = playhead.restingFrame.value;
  const add = () => {
    if (frame !== null) review.draft.value = { frame, box: [width / 3, height / 3, (2 * width) / 3, (2 * height) / 3] };
  };
  return (
    <button type="button" disabled={frame === null} onClick={add}>
      Add box
    </button>
  );
}

export function TracksPanel(workspace: Workspace) {
  const { review } = workspace;
  const view = review.view.value;
  const selected = view?.selected.value;
  const canEdit = !isViewOnly.value;
  return (
    <div key={view?.id} class="tracks-panel">
      {view && <Filters view={view} />}
      {view && <TrackList view={view} />}
      {!canEdit && !view && <p class="centred muted">This item has no results.</p>}
      {canEdit && view && selected && <TrackEditor review={review} view={view} selected={selected} />}
      {canEdit && (
        <section class="row">
          <small class="grow muted">
            {view
              ? 'Drag on the picture to draw a box. Tick tracks to merge them.'
              : 'Press Analyze to find and track objects, or drag on the picture to draw a box.'}
          </small>
          <AddBox {...workspace} />
        </section>
      )}
    </div>
  );
}
