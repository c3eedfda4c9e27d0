import { useState } from 'preact/hooks';
import type { Layer } from '../../client/index.ts';
import { isStopped } from '../../state/review/defaultLayer.ts';
import type { Direction } from '../../state/review/direction.ts';
import type { Review } from '../../state/review/review.ts';
import { isViewOnly } from '../../state/server/server.ts';
import type { Workspace } from '../../state/workspace/workspace.ts';
import { Icon, IconButton } from '../../ui/Icon.tsx';
import { AnalyzeDialog } from '../analyze/AnalyzeDialog.tsx';
import { ExportDialog } from '../export/ExportDialog.tsx';
import { WarningsButton } from './MediaNotices.tsx';
import { Shortcuts } from './Shortcuts.tsx';
import { nextStep } from './undo.ts';

const HISTORY_NAMES = { undo: 'Undo', redo: 'Redo' };

function HistoryButton({ direction, ...workspace }: Workspace & { direction: Direction }) {
  const { description, take } = nextStep(workspace, direction) ?? {};
  const label = `${HISTORY_NAMES[direction]}${description ? `: ${description}` : ''}`;
  return <IconButton repeats icon={direction} label={label} disabled={!description} onClick={() => take?.()} />;
}

function caveatOf(layer: Layer): string {
  if (layer.stale) return '(stale) ';
  return isStopped(layer) ? '(incomplete) ' : '';
}

function LayerSelect({ review }: { review: Review }) {
  return (
    <select
      class="layer-select"
      aria-label="Shown layer"
      value={review.layer.value?.id}
      onChange={(event) => void review.showLayer(event.currentTarget.value)}
    >
      {review.layers.data.value?.map((layer, index) => (
        <option key={layer.id} value={layer.id}>
          {`${index + 1}. ${caveatOf(layer)}${layer.name}`}
        </option>
      ))}
    </select>
  );
}

export function Toolbar(workspace: Workspace) {
  const { media, review, sidePanel } = workspace;
  const [dialog, setDialog] = useState<'analyze' | 'export'>();
  const close = () => setDialog(undefined);
  const layer = review.layer.value;
  const showNewLayer = (id: string) => review.showLayer(id).then(() => sidePanel.open('Tracks'));
  return (
    <div class="viewer-title row wrap">
      <h1 class="grow ellipsis">{media.name}</h1>
      {layer && <LayerSelect review={review} />}
      {!isViewOnly.value && (
        <div>
          <HistoryButton {...workspace} direction="undo" />
          <HistoryButton {...workspace} direction="redo" />
        </div>
      )}
      <button
        type="button"
        aria-label="Export"
        hidden={isViewOnly.value && !layer}
        disabled={!layer}
        onClick={() => setDialog('export')}
      >
        <Icon name="download" />
        <span class="wide-only">Export</span>
      </button>
      {!isViewOnly.value && (
        <button type="button" class="primary" disabled={media.missing} onClick={() => setDialog('analyze')}>
          Analyze
        </button>
      )}
      <Shortcuts {...workspace} />
      <WarningsButton {...workspace} />
      {dialog === 'analyze' && (
        <AnalyzeDialog media={media} range={review.marks.value} onQueued={showNewLayer} onClose={close} />
      )}
      {dialog === 'export' && layer && <ExportDialog {...workspace} layer={layer} onClose={close} />}
    </div>
  );
}
