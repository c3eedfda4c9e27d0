import { useEffect } from 'preact/hooks';
import { leaveWorkspace, type Workspace } from '../../state/workspace/workspace.ts';
import { TabList } from '../../ui/TabList.tsx';
import { Toast } from '../../ui/Toast.tsx';
import { useWindowEvent } from '../../ui/useWindowEvent.ts';
import { Picture } from '../player/Picture.tsx';
import { ScrubBar } from '../player/ScrubBar.tsx';
import { Transport } from '../player/Transport.tsx';
import { DraftDialog } from '../review/DraftDialog.tsx';
import { LabelSuggestions } from '../review/LabelSuggestions.tsx';
import { ResultCanvas } from '../review/ResultCanvas.tsx';
import { Lanes } from '../timeline/Lanes.tsx';
import { MediaNotices } from './MediaNotices.tsx';
import { TABS } from './tabs.tsx';
import { Toolbar } from './Toolbar.tsx';
import { keepStepsInOrder } from './undo.ts';
import './viewer.css';

/** A clicked button that kept the focus would take Space away from play and pause. So would a field. */
function keepFocusOffButtons(event: MouseEvent): void {
  const { target } = event;
  if (!(target instanceof Element) || !target.closest('button') || target.closest('dialog')) return;
  event.preventDefault();
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
}

export function Viewer(workspace: Workspace) {
  const { media, playhead, segmenter, review, sidePanel } = workspace;
  useEffect(() => review.start(), []);
  // Layers turn stale and fresh as the source goes and comes back.
  useEffect(() => void review.layers.refresh(), [media.missing]);
  useEffect(() => segmenter.start(), []);
  useEffect(() => keepStepsInOrder(workspace), []);
  useEffect(() => () => leaveWorkspace(workspace), []);
  useWindowEvent('pagehide', () => leaveWorkspace(workspace));
  const tab = sidePanel.tab.value;
  const { Panel, Tool } = TABS[tab];
  const view = review.view.value;
  return (
    <main class="viewer" onMouseDown={keepFocusOffButtons}>
      <div class="viewer-main">
        <Toolbar {...workspace} />
        <Picture media={media} playhead={playhead}>
          {view && <ResultCanvas media={media} view={view} />}
          <Tool {...workspace} />
        </Picture>
        {media.kind === 'video' && (
          <div class="timeline stack">
            <Transport playhead={playhead} />
            <ScrubBar media={media} playhead={playhead} />
            <Lanes {...workspace} />
          </div>
        )}
      </div>
      <aside>
        <MediaNotices {...workspace} />
        <TabList
          label="Side panel"
          names={sidePanel.offered.value}
          chosen={tab}
          onChoose={(name) => sidePanel.open(name)}
        />
        <div class="tab-panel" role="tabpanel" aria-label={tab}>
          <Panel {...workspace} />
        </div>
      </aside>
      <LabelSuggestions review={review} />
      <DraftDialog {...workspace} />
      <Toast outcome={review.outcome} />
    </main>
  );
}
