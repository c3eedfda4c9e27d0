import { useId, useState } from 'preact/hooks';
import { http } from '../app/server.ts';
import type { AnalysisOptions, AnalysisSettings, FrameRange, Preset, PresetFields } from '../client/index.ts';
import { Failure } from '../ui/Callout.tsx';
import { NumberField, ScoreSlider, submitting } from '../ui/Field.tsx';
import { RangeFields } from '../ui/RangeFields.tsx';
import { useAction } from '../ui/useAction.ts';
import { type Catalogue, type Choices, choicesOf, optionsOf } from './choices.ts';
import { LabelPicker } from './LabelPicker.tsx';
import { PresetPicker } from './PresetPicker.tsx';
import { SavePreset } from './SavePreset.tsx';

interface Props {
  catalogue: Catalogue;
  defaultPreset: Preset;
  /** Of the job being edited. */
  settings?: AnalysisSettings;
  initialRange: Partial<FrameRange>;
  reloadPresets: () => Promise<void>;
  submit: (options: AnalysisOptions) => Promise<void>;
}

export function AnalyzeForm({ catalogue, defaultPreset, settings, initialRange, reloadPresets, submit }: Props) {
  const { presets, times } = catalogue;
  const [edited, setChoices] = useState<Choices>(
    settings
      ? {
          preset: settings.preset,
          threshold: settings.threshold,
          stride: settings.stride,
          labels: settings.labels ?? [],
        }
      : choicesOf(defaultPreset),
  );
  const [range, setRange] = useState(initialRange);
  const { busy, failure, run } = useAction();
  const formId = useId();
  // The chosen preset may have been deleted.
  const preset = presets.find(({ name }) => name === edited.preset) ?? defaultPreset;
  const choices = { ...edited, preset: preset.name };
  const change = (changed: Partial<Choices>) => setChoices({ ...choices, ...changed });
  const savePreset = async (name: string, fields: PresetFields) => {
    await http.savePreset(name, fields).then(reloadPresets);
    change({ preset: name });
  };
  const isVideo = times.lastFrame > 0;
  return (
    <>
      <form
        id={formId}
        class="stack"
        onSubmit={submitting(() => run(() => submit(optionsOf(choices, range, catalogue))))}
      >
        <PresetPicker
          presets={presets}
          chosen={preset.name}
          onChoose={(chosen) => setChoices(choicesOf(chosen))}
          onDelete={({ name }) => run(() => http.deletePreset(name).then(reloadPresets))}
        />
        {isVideo && (
          <RangeFields times={times} range={range} onInput={setRange} fallback={{ first: 0, last: times.lastFrame }} />
        )}
        <LabelPicker known={catalogue.labels} chosen={choices.labels} onChange={(labels) => change({ labels })} />
        {isVideo && (
          <NumberField
            label="Frames from one detection to the next"
            min={1}
            placeholder="As in the preset"
            value={choices.stride}
            onInput={(stride) => change({ stride })}
          />
        )}
        <ScoreSlider label="Threshold" value={choices.threshold} onInput={(threshold) => change({ threshold })} />
      </form>
      <SavePreset base={preset} choices={choices} onSave={(name, fields) => run(() => savePreset(name, fields))} />
      <Failure message={failure} />
      <footer class="row">
        <button class="primary" form={formId} disabled={busy}>
          {settings ? 'Save changes' : 'Start analysis'}
        </button>
      </footer>
    </>
  );
}
