import { useId, useRef, useState } from 'preact/hooks';
import type { AnalysisOptions, AnalysisSettings, FrameRange, Preset, PresetFields } from '../../client/index.ts';
import { http } from '../../state/server/server.ts';
import { Failure } from '../../ui/Callout.tsx';
import { NumberField, ScoreSlider, submitting } from '../../ui/Field.tsx';
import { RangeFields } from '../../ui/RangeFields.tsx';
import { useAction } from '../../ui/useAction.ts';
import { type Catalogue, choicesOf, optionsOf, type Overrides, overridesOf } from './choices.ts';
import { DetectorPicker } from './DetectorPicker.tsx';
import { findDetector } from './detectors.ts';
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
  const { presets, detectors, times } = catalogue;
  const [presetName, setPresetName] = useState(settings?.preset);
  // The chosen preset may have been deleted.
  const preset = presets.find(({ name }) => name === presetName) ?? defaultPreset;
  const [overrides, setOverrides] = useState<Overrides>(settings ? overridesOf(settings, preset, detectors) : {});
  const [range, setRange] = useState(initialRange);
  const { busy, failure, run } = useAction();
  const formId = useId();
  const form = useRef<HTMLFormElement>(null);
  const choices = choicesOf(preset, overrides, detectors);
  const detector = findDetector(detectors, choices.model);
  const change = (changed: Overrides) => setOverrides({ ...overrides, ...changed });
  const savePreset = async (name: string, fields: PresetFields) => {
    await http.savePreset(name, fields).then(reloadPresets);
    setPresetName(name);
    // They are the preset's own now.
    setOverrides({});
  };
  const isVideo = times.lastFrame > 0;
  return (
    <>
      <form
        ref={form}
        id={formId}
        class="stack"
        onSubmit={submitting(() => run(() => submit(optionsOf(choices, range, catalogue))))}
      >
        <PresetPicker
          presets={presets}
          chosen={preset.name}
          detectorOf={(other) => findDetector(detectors, overrides.model ?? other.model)}
          onChoose={({ name }) => setPresetName(name)}
          onDelete={({ name }) => http.deletePreset(name).then(reloadPresets)}
        />
        <DetectorPicker detectors={detectors} chosen={choices.model} onChoose={(model) => change({ model })} />
        {isVideo && (
          <RangeFields times={times} range={range} onInput={setRange} fallback={{ first: 0, last: times.lastFrame }} />
        )}
        <LabelPicker
          key={choices.model}
          known={detector?.labels ?? []}
          chosen={choices.labels}
          onChange={(labels) => change({ labels })}
        />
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
        <button
          type="button"
          disabled={(overrides.model ?? overrides.labels ?? overrides.threshold) === undefined}
          onClick={() => setOverrides({ stride: overrides.stride })}
        >
          Reset detector, labels and threshold
        </button>
      </form>
      <SavePreset
        base={preset}
        hasOwnSize={detector?.uploaded ?? false}
        choices={choices}
        checkChoices={() => form.current?.reportValidity() ?? false}
        onSave={savePreset}
      />
      <Failure message={failure} />
      <footer class="row">
        <button class="primary" form={formId} disabled={busy}>
          {settings ? 'Save changes' : 'Start analysis'}
        </button>
      </footer>
    </>
  );
}
