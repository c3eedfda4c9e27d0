import { useMemo } from 'preact/hooks';
import type { Workspace } from '../../state/workspace/workspace.ts';
import { PromptMarks } from '../segment/PromptMarks.tsx';
import { BoxGestures } from './boxGestures.ts';

/** Lies over the picture: selects boxes, and in a tab that edits them also moves and draws them. */
export function BoxLayer({ media, playhead, review, sidePanel }: Workspace) {
  const gestures = useMemo(() => new BoxGestures(media, playhead, review, sidePanel.editsObjects), [playhead, review]);
  return (
    <div class="pointer-layer" style={{ cursor: gestures.cursor.value }} {...gestures.handlers}>
      <PromptMarks media={media} box={gestures.draggedBox.value ?? review.draft.value?.box} />
    </div>
  );
}
