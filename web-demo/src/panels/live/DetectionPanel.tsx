import { useState } from 'preact/hooks';
import type { LiveSettings } from '../../client/index.ts';
import { updateSource } from '../../state/live/sources.ts';
import { useRemote } from '../../state/server/remote.ts';
import { http, isViewOnly } from '../../state/server/server.ts';
import { Failure } from '../../ui/Callout.tsx';
import { Facts } from '../../ui/Facts.tsx';
import { Field, ScoreSlider } from '../../ui/Field.tsx';
import '../analyze/analyze.css';
import { LabelPicker } from '../analyze/LabelPicker.tsx';
import type { SourceParts } from './sourceParts.ts';

function DetectionFields({ source, run }: SourceParts) {
  const { data, failure, refresh } = useRemote(() => Promise.all([http.listPresets(), http.listLabels()]));
  const [presets = [], known] = data.value ?? [];
  // What the user has chosen, until the server has answered.
  const [chosen, setChosen] = useState<LiveSettings>();
  const { preset, threshold, labels } = { ...source, ...chosen };
  const send = (change: LiveSettings) => {
    const sent = { ...chosen, ...change };
    setChosen(sent);
    run(() => updateSource(source.name, change).finally(() => setChosen((now) => (now === sent ? undefined : now))));
  };
  return (
    <>
      <Failure message={failure.value} onRetry={() => void refresh()} />
      <Field label="Preset">
        <select value={preset} onChange={(event) => send({ preset: event.currentTarget.value })}>
          {!presets.some(({ name }) => name === preset) && <option>{preset}</option>}
          {presets.map(({ name, short_side }) => (
            <option key={name} value={name}>{`${name} · ${short_side} px`}</option>
          ))}
        </select>
      </Field>
      {known && <LabelPicker known={known} chosen={labels ?? []} onChange={(labels) => send({ labels })} />}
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
  const { preset, threshold, labels } = parts.source;
  const rows = { Preset: preset, 'Looks for': labels?.join(', ') || 'Everything', Threshold: threshold.toFixed(2) };
  return (
    <section class="stack" aria-label="Detection">
      <h2>Detection</h2>
      {isViewOnly.value ? <Facts rows={rows} /> : <DetectionFields {...parts} />}
    </section>
  );
}
