import { useState } from 'preact/hooks';
import type { Detector, Preset } from '../../client/index.ts';
import { ConfirmDelete } from '../../ui/ConfirmDelete.tsx';
import { IconButton } from '../../ui/Icon.tsx';
import { describePreset } from './describe.ts';

interface Props {
  presets: Preset[];
  chosen: string;
  /** The one that would run if the preset were chosen. */
  detectorOf: (preset: Preset) => Detector | undefined;
  onChoose: (preset: Preset) => void;
  onDelete: (preset: Preset) => Promise<unknown>;
}

export function PresetPicker({ presets, chosen, detectorOf, onChoose, onDelete }: Props) {
  const [toDelete, setToDelete] = useState<Preset>();
  return (
    <div class="presets" role="radiogroup" aria-label="Preset">
      {presets.map((preset) => (
        <div key={preset.name} class="row">
          <label class="row grow">
            <input type="radio" name="preset" checked={preset.name === chosen} onChange={() => onChoose(preset)} />
            <strong class="grow ellipsis">{preset.name}</strong>
            <small class="muted">{describePreset(preset, detectorOf(preset))}</small>
          </label>
          {!preset.builtin && (
            <IconButton icon="trash" label={`Delete preset ${preset.name}`} onClick={() => setToDelete(preset)} />
          )}
        </div>
      ))}
      {toDelete && (
        <ConfirmDelete
          name={`the preset ${toDelete.name}`}
          consequence="It is deleted for everyone. This cannot be undone."
          remove={() => onDelete(toDelete)}
          onClose={() => setToDelete(undefined)}
        />
      )}
    </div>
  );
}
