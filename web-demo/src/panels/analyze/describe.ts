import type { AnalysisSettings, Job, Layer, PresetFields } from '../../client/index.ts';
import { formatCount } from '../../ui/format.ts';

/** Of a job or a layer, if a detector made it. */
export function analysisSettingsOf({ settings }: Job | Layer): AnalysisSettings | undefined {
  return settings instanceof Object && 'preset' in settings ? (settings as AnalysisSettings) : undefined;
}

export function describeRate({ stride = 1, detections_per_sec }: PresetFields): string {
  if (detections_per_sec) return `${formatCount(detections_per_sec, 'detection')} a second`;
  return stride === 1 ? 'every frame' : `every ${stride} frames`;
}

export function describeSettings(settings: AnalysisSettings): string {
  const { preset, short_side, threshold, labels } = settings;
  const parts = [preset, `${short_side} px`, describeRate(settings), `score ≥ ${threshold.toFixed(2)}`];
  if (labels?.length) parts.push(labels.length > 4 ? formatCount(labels.length, 'label') : labels.join(', '));
  return parts.join(' · ');
}
