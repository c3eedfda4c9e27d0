import { useState } from 'preact/hooks';
import type { Preset, PresetFields } from '../client/index.ts';
import { Field, NumberField, submitting } from '../ui/Field.tsx';
import type { Choices } from './choices.ts';

const SHORT_SIDE_LIMITS_PX = { min: 128, max: 1333 };

interface Props {
  base: Preset;
  choices: Choices;
  onSave: (name: string, fields: PresetFields) => void;
}

export function SavePreset({ base, choices: { stride, threshold, labels }, onSave }: Props) {
  const [name, setName] = useState('');
  const [shortSidePx, setShortSidePx] = useState<number>();
  const save = () =>
    onSave(name.trim(), {
      short_side: shortSidePx ?? base.short_side,
      ...(stride ? { stride } : { stride: base.stride, detections_per_sec: base.detections_per_sec }),
      threshold,
      labels: labels.length > 0 ? labels : undefined,
    });
  return (
    <details>
      <summary>Save as a preset</summary>
      <form class="row bottom" onSubmit={submitting(save)}>
        <Field label="Preset name">
          <input required value={name} onInput={(event) => setName(event.currentTarget.value)} />
        </Field>
        <NumberField
          label="Short side, px"
          {...SHORT_SIDE_LIMITS_PX}
          placeholder={String(base.short_side)}
          value={shortSidePx}
          onInput={setShortSidePx}
        />
        <button>Save preset</button>
      </form>
    </details>
  );
}
