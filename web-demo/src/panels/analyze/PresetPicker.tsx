import { useState } from 'preact/hooks';
import type { Preset } from '../../client/index.ts';
import { ConfirmDelete } from '../../ui/ConfirmDelete.tsx';
import { IconButton } from '../../ui/Icon.tsx';
import { describeRate } from './describe.ts';

interface Props {
  presets: Preset[];
  chosen: string;
  onChoose: (preset: Preset) => void;
  onDelete: (preset: Preset) => Promise<unknown>;
}

export function PresetPicker({ presets, chosen, onChoose, onDelete }: Props) {
  const [toDelete, setToDelete] = useState<Preset>();
  return (
    <div class="presets" role="radiogroup" aria-label="Preset">
      {presets.map((preset) => (
        <div key={preset.name} class="row">
          <label class="row grow">
            <input type="radio" name="preset" checked={preset.name === chosen} onChange={() => onChoose(preset)} />
            <strong class="grow ellipsis">{preset.name}</strong>
            <small class="muted">{`${preset.short_side} px · ${describeRate(preset)}`}</small>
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
