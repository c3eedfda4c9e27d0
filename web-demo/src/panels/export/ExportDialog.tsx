import { useRef, useState } from 'preact/hooks';
import type { ExportFormat, ExportOptions, FrameRange, Layer } from '../../client/index.ts';
import { currentJobOf } from '../../state/jobs/jobs.ts';
import { isStopped } from '../../state/review/defaultLayer.ts';
import type { Workspace } from '../../state/workspace/workspace.ts';
import { Callout } from '../../ui/Callout.tsx';
import { Dialog } from '../../ui/Dialog.tsx';
import { RangeFields } from '../../ui/RangeFields.tsx';
import './export.css';
import { FormatRow, type Progress } from './FormatRow.tsx';
import { FORMATS } from './formats.ts';
import { startExport } from './startExport.ts';

function Unfinished({ layer }: { layer: Layer }) {
  if (!layer.incomplete && !currentJobOf(layer.id)) return null;
  const state = isStopped(layer) ? 'This layer is incomplete' : "This layer's job has not finished";
  return <Callout tone="warning">{`${state}. An export holds only the frames done so far.`}</Callout>;
}

export function ExportDialog({
  media,
  playhead: { times },
  review,
  layer,
  onClose,
}: Workspace & { layer: Layer; onClose: () => void }) {
  // Marks may be left over from something else, so they narrow an export only when asked.
  const [range, setRange] = useState<Partial<FrameRange>>({});
  const [chosen, setChosen] = useState<{ format: ExportFormat; progress: Progress }>();
  const rangeForm = useRef<HTMLFormElement>(null);
  const marks = review.marks.value;
  const choose = async (format: ExportFormat, options?: ExportOptions) => {
    if (rangeForm.current?.reportValidity() === false) return;
    setChosen({ format, progress: 'checking' });
    const refusal = await startExport(layer.id, format, { ...range, ...options });
    setChosen({ format, progress: refusal ?? 'started' });
  };
  return (
    <Dialog title={`Export ${layer.name}`} onClose={onClose}>
      <p class="muted">Edits are applied, and excluded ranges are left out. The viewer's filters do not apply.</p>
      <Unfinished layer={layer} />
      {media.kind === 'video' && (
        <form ref={rangeForm} class="stack">
          <RangeFields times={times} range={range} onInput={setRange} fallback={{ first: 0, last: times.lastFrame }} />
          {(marks.first ?? marks.last) !== undefined && (
            <button type="button" onClick={() => setRange(marks)}>
              Use the marked range
            </button>
          )}
        </form>
      )}
      <ul class="export-formats">
        {FORMATS.map((row) => (
          <FormatRow
            key={row.format}
            {...row}
            progress={chosen?.format === row.format ? chosen.progress : undefined}
            onChoose={(options) => void choose(row.format, options)}
          />
        ))}
      </ul>
    </Dialog>
  );
}
