import type { StagedObject } from '../../state/workspace/stagedObjects.ts';
import type { Workspace } from '../../state/workspace/workspace.ts';
import { IconButton } from '../../ui/Icon.tsx';
import { ObjectRow } from './ObjectRow.tsx';
import { pointedPrompt } from './pointedPrompt.ts';

export function StagedRows(workspace: Workspace) {
  const { playhead, segmenter, propagator, unsaved } = workspace;
  const { staged } = propagator;
  const pointed = segmenter.visible.value && pointedPrompt(workspace);
  const row = (object: StagedObject, index: number) => (
    <ObjectRow
      key={index}
      title={object.label}
      colour={propagator.stagedColour(index)}
      promptedFrames={object.prompts.map(({ prompt }) => prompt.frame)}
      playhead={playhead}
    >
      {pointed ? (
        <button
          type="button"
          title="The clicked mask is this object too"
          onClick={() => {
            staged.setPrompt(object, pointed);
            segmenter.clear();
          }}
        >
          Use mask
        </button>
      ) : (
        <span class="tag">Not tracked yet</span>
      )}
      <IconButton icon="close" label={`Remove ${object.label}`} onClick={() => unsaved.dropObject(object)} />
    </ObjectRow>
  );
  return <>{staged.all.value.map(row)}</>;
}
