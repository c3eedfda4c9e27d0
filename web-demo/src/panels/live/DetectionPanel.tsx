import { useState } from 'preact/hooks';
import type { LiveSettings } from '../../client/index.ts';
import { updateSource } from '../../state/live/sources.ts';
import { useRemote } from '../../state/server/remote.ts';
import { http, isViewOnly } from '../../state/server/server.ts';
import { Failure } from '../../ui/Callout.tsx';
import { Facts } from '../../ui/Facts.tsx';
import { Field, ScoreSlider } from '../../ui/Field.tsx';
import '../analyze/analyze.css';
import { DetectorPicker } from '../analyze/DetectorPicker.tsx';
import { findDetector, labelsKnownTo } from '../analyze/detectors.ts';
import { LabelPicker } from '../analyze/LabelPicker.tsx';
import type { SourceParts } from './sourceParts.ts';

function DetectionFields({ source, run }: SourceParts) {
  const { data, failure, refresh } = useRemote(() => Promise.all([http.listPresets(), http.listDetectors()]));
  const [presets = [], detectors] = data.value ?? [];
  // What the user has chosen, until the server has answered.
  const [chosen, setChosen] = useState<LiveSettings>();
  const { preset, model, threshold, labels = [] } = { ...source, ...chosen };
  const detector = detectors && findDetector(detectors, model);
  const send = (change: LiveSettings) => {
    const sent = { ...chosen, ...change };
    setChosen(sent);
    run(() => updateSource(source.name, change).finally(() => setChosen((now) => (now === sent ? undefined : now))));
  };
  const chooseDetector = (model: string) => {
    // The server refuses a detector that lacks one of the source's labels.
    send({ model, labels: labelsKnownTo(findDetector(detectors ?? [], model), labels) });
  };
  return (
    <>
      <Failure message={failure.value} onRetry={() => void refresh()} />
      <Field label="Preset">
        <select value={preset} onChange={(event) => send({ preset: event.currentTarget.value })}>
          {!presets.some(({ name }) => name === preset) && <option>{preset}</option>}
          {presets.map(({ name, short_side }) => (
            <option key={name} value={name}>
              {detector?.uploaded ? name : `${name} · ${short_side} px`}
            </option>
          ))}
        </select>
      </Field>
      {detectors && (
        <>
          <DetectorPicker detectors={detectors} chosen={model} onChoose={chooseDetector} />
          <LabelPicker
            key={model}
            known={detector?.labels ?? []}
            chosen={labels}
            onChange={(labels) => send({ labels })}
          />
        </>
      )}
      <ScoreSlider
        label="Threshold"
        value={threshold}
        onInput={(threshold) => setChosen({ ...chosen, threshold })}
        onCommit={(threshold) => send({ threshold })}
      />
    </>
  );
}

export function DetectionPanel(parts: SourceParts) {
  const { preset, model, threshold, labels } = parts.source;
  const rows = {
    Preset: preset,
    Detector: model,
    'Looks for': labels?.join(', ') || 'Everything',
    Threshold: threshold.toFixed(2),
  };
  return (
    <section class="stack" aria-label="Detection">
      <h2>Detection</h2>
      {isViewOnly.value ? <Facts rows={rows} /> : <DetectionFields {...parts} />}
    </section>
  );
}
