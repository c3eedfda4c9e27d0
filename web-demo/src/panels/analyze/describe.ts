import type { AnalysisSettings, Detector, Job, Layer, PresetFields } from '../../client/index.ts';
import { formatCount } from '../../ui/format.ts';

/** Only an uploaded detector's revision starts like this. */
const UPLOAD_REVISION_PREFIX = 'blake3:';

/** Of a job or a layer, if a detector made it. */
export function analysisSettingsOf({ settings }: Job | Layer): AnalysisSettings | undefined {
  return settings instanceof Object && 'preset' in settings ? (settings as AnalysisSettings) : undefined;
}

function describeRate({ stride = 1, detections_per_sec }: Pick<PresetFields, 'stride' | 'detections_per_sec'>): string {
  if (detections_per_sec) return `${formatCount(detections_per_sec, 'detection')} a second`;
  return stride === 1 ? 'every frame' : `every ${stride} frames`;
}

/** An uploaded detector has its own picture size, so the preset's is left out. */
export function describePreset(preset: PresetFields, detector: Detector | undefined): string {
  return detector?.uploaded ? describeRate(preset) : `${preset.short_side} px · ${describeRate(preset)}`;
}

export function describeSettings(settings: AnalysisSettings): string {
  const { preset, model, short_side, threshold, labels } = settings;
  const size = model?.revision?.startsWith(UPLOAD_REVISION_PREFIX) ? [] : [`${short_side} px`];
  const parts = [preset, ...size, describeRate(settings), `score ≥ ${threshold.toFixed(2)}`];
  if (labels?.length) parts.push(labels.length > 4 ? formatCount(labels.length, 'label') : labels.join(', '));
  if (model) parts.push(model.name);
  return parts.join(' · ');
}
