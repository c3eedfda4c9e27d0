import type { ComponentType } from 'preact';
import type { TabName } from '../../state/workspace/sidePanel.ts';
import type { Workspace } from '../../state/workspace/workspace.ts';
import { AnnotationsPanel } from '../annotations/AnnotationsPanel.tsx';
import { ChatPanel } from '../chat/ChatPanel.tsx';
import { ObjectsPanel } from '../propagate/ObjectsPanel.tsx';
import { StagedCanvas } from '../propagate/StagedCanvas.tsx';
import { BoxLayer } from '../review/BoxLayer.tsx';
import { LayerDetails } from '../review/LayerDetails.tsx';
import { SaveObject } from '../review/SaveObject.tsx';
import { MaskPanel } from '../segment/MaskPanel.tsx';
import { SegmentLayer } from '../segment/SegmentLayer.tsx';
import { TracksPanel } from '../tracks/TracksPanel.tsx';
import { MediaDetails } from './MediaDetails.tsx';

interface Tab {
  Panel: ComponentType<Workspace>;
  /** Takes the pointer on the picture while the tab is open. */
  Tool: ComponentType<Workspace>;
}

function MaskTab(workspace: Workspace) {
  const { media, segmenter, review, unsaved, keepDraft } = workspace;
  const [selection, mask] = [segmenter.visible.value, segmenter.settledMask.value];
  return (
    <>
      <MaskPanel segmenter={segmenter} onClear={() => unsaved.dropMask()} />
      {media.kind === 'video' && <ObjectsPanel {...workspace} />}
      {selection && mask && (
        <section class="stack" aria-label="Keep in the layer">
          <h2>Keep in the layer</h2>
          <SaveObject
            review={review}
            label={keepDraft('maskLabel', '')}
            shape={{ frame: selection.frame, rle: mask.rle }}
            onSaved={() => segmenter.clear()}
          />
        </section>
      )}
    </>
  );
}

function MaskTool(workspace: Workspace) {
  return (
    <>
      <StagedCanvas {...workspace} />
      <SegmentLayer {...workspace} />
    </>
  );
}

function DetailsTab({ media, review }: Workspace) {
  const layer = review.layer.value;
  return (
    <>
      <MediaDetails media={media} />
      {layer && <LayerDetails key={layer.id} layer={layer} review={review} />}
    </>
  );
}

function ChatTool(workspace: Workspace) {
  const Tool = workspace.sidePanel.showsClickedMask.value ? SegmentLayer : BoxLayer;
  return <Tool {...workspace} />;
}

export const TABS: Record<TabName, Tab> = {
  Tracks: { Panel: TracksPanel, Tool: BoxLayer },
  Mask: { Panel: MaskTab, Tool: MaskTool },
  Chat: { Panel: ChatPanel, Tool: ChatTool },
  Annotations: { Panel: AnnotationsPanel, Tool: BoxLayer },
  Details: { Panel: DetailsTab, Tool: BoxLayer },
};
