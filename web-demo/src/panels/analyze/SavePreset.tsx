import { useState } from 'preact/hooks';
import type { Preset, PresetFields } from '../../client/index.ts';
import { http } from '../../state/server/server.ts';
import { Failure } from '../../ui/Callout.tsx';
import { Confirm } from '../../ui/Confirm.tsx';
import { Field, NumberField, submitting } from '../../ui/Field.tsx';
import { useAction } from '../../ui/useAction.ts';
import type { Choices } from './choices.ts';

const SHORT_SIDE_LIMITS_PX = { min: 128, max: 1333 };

interface Props {
  base: Preset;
  choices: Choices;
  /** Whether the chosen detector ignores a preset's picture size. */
  hasOwnSize: boolean;
  /** Whether the choices are valid. If not, it shows the user why. */
  checkChoices: () => boolean;
  onSave: (name: string, fields: PresetFields) => Promise<void>;
}

export function SavePreset({ base, choices, hasOwnSize, checkChoices, onSave }: Props) {
  const { model, stride, threshold, labels } = choices;
  const [name, setName] = useState('');
  const [shortSidePx, setShortSidePx] = useState<number>();
  const [confirming, setConfirming] = useState(false);
  const { busy, failure, run } = useAction();
  const save = () =>
    onSave(name.trim(), {
      model,
      short_side: shortSidePx ?? base.short_side,
      ...(stride ? { stride } : { stride: base.stride, detections_per_sec: base.detections_per_sec }),
      threshold,
      labels: labels.length > 0 ? labels : undefined,
    });
  const saveUnlessTaken = async () => {
    // Someone else may have taken the name since the dialog opened.
    const taken = (await http.listPresets()).find((preset) => preset.name === name.trim());
    if (taken?.builtin) throw new Error(`${taken.name} is built in, and cannot be replaced. Choose another name.`);
    if (taken) setConfirming(true);
    else await save();
  };
  return (
    <details>
      <summary>Save as a preset</summary>
      <form class="row bottom" onSubmit={submitting(() => checkChoices() && run(saveUnlessTaken))}>
        <Field label="Preset name">
          <input required value={name} onInput={(event) => setName(event.currentTarget.value)} />
        </Field>
        {!hasOwnSize && (
          <NumberField
            label="Short side, px"
            {...SHORT_SIDE_LIMITS_PX}
            placeholder={String(base.short_side)}
            value={shortSidePx}
            onInput={setShortSidePx}
          />
        )}
        <button disabled={busy}>Save preset</button>
      </form>
      <Failure message={failure} />
      {confirming && (
        <Confirm
          question={`Replace the preset ${name.trim()}?`}
          consequence="Its settings are replaced with these, for everyone. This cannot be undone."
          action="Replace"
          onConfirm={save}
          onClose={() => setConfirming(false)}
        />
      )}
    </details>
  );
}
