import type { Workspace } from '../../state/workspace/workspace.ts';
import { Failure } from '../../ui/Callout.tsx';
import { useAction } from '../../ui/useAction.ts';
import { AddObject } from './AddObject.tsx';
import { pointedPrompt } from './pointedPrompt.ts';
import './propagate.css';
import { StagedRows } from './StagedRows.tsx';
import { TrackControls } from './TrackControls.tsx';
import { TrackedRows } from './TrackedRows.tsx';

export function ObjectsPanel(workspace: Workspace) {
  const action = useAction();
  const view = workspace.review.view.value;
  const pointed = pointedPrompt(workspace);
  const hasTracked = Boolean(view?.prompts.data.value?.length);
  return (
    <section class="stack" aria-label="Follow through the video">
      <h2>Follow through the video</h2>
      <ul class="object-list" aria-label="Objects">
        {view && <TrackedRows {...workspace} view={view} action={action} />}
        <StagedRows {...workspace} />
      </ul>
      {pointed?.label !== undefined && <small class="muted ellipsis">{`Starts from ${pointed.title}.`}</small>}
      {pointed ? (
        <AddObject {...workspace} pointed={pointed} />
      ) : (
        <small class="muted">
          {hasTracked
            ? 'To fix a mask, click the object on that frame, and press Correct.'
            : 'Click an object or select a track, add it here, and press Track.'}
        </small>
      )}
      {(hasTracked || workspace.propagator.staged.all.value.length > 0) && (
        <TrackControls {...workspace} action={action} />
      )}
      <Failure message={action.failure} />
      <Failure message={view?.prompts.failure.value} onRetry={() => void view?.prompts.refresh()} />
    </section>
  );
}
