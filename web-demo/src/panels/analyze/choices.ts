import type {
  AnalysisOptions,
  AnalysisSettings,
  Detector,
  FrameRange,
  FrameTimes,
  Preset,
} from '../../client/index.ts';
import { findDetector, labelsKnownTo } from './detectors.ts';

/** For a detector that the server does not list. */
const FALLBACK_THRESHOLD = 0.5;

/** What the form holds. No labels means all of them, and no model the server's default. */
export interface Choices {
  preset: string;
  model?: string;
  threshold: number;
  labels: string[];
  stride?: number;
}

/** What the user has set. The rest follows the preset. */
export type Overrides = Partial<Omit<Choices, 'preset'>>;

export function choicesOf(preset: Preset, overrides: Overrides, detectors: Detector[]): Choices {
  const model = overrides.model ?? preset.model;
  const detector = findDetector(detectors, model);
  // A preset without a threshold is listed with its detector's, which would not suit another's scores.
  const followsDetector = preset.threshold === findDetector(detectors, preset.model)?.threshold;
  const usualThreshold = followsDetector ? detector?.threshold : preset.threshold;
  return {
    preset: preset.name,
    model,
    threshold: overrides.threshold ?? usualThreshold ?? FALLBACK_THRESHOLD,
    labels: labelsKnownTo(detector, overrides.labels ?? preset.labels ?? []),
    stride: overrides.stride,
  };
}

/** Where a job's settings depart from its preset. */
export function overridesOf(settings: AnalysisSettings, preset: Preset, detectors: Detector[]): Overrides {
  const { threshold, stride, labels = [] } = settings;
  const isPresetsModel = settings.model?.name === findDetector(detectors, preset.model)?.name;
  const model = isPresetsModel ? undefined : settings.model?.name;
  const usual = choicesOf(preset, { model }, detectors);
  return {
    model,
    stride,
    ...(threshold !== usual.threshold && { threshold }),
    ...(labels.join() !== usual.labels.join() && { labels }),
  };
}

export interface Catalogue {
  presets: Preset[];
  detectors: Detector[];
  times: FrameTimes;
}

export function optionsOf(choices: Choices, range: Partial<FrameRange>, catalogue: Catalogue): AnalysisOptions {
  const { presets, detectors, times } = catalogue;
  // Leaving the labels out would bring the preset's own back.
  const presetHasLabels = presets.find(({ name }) => name === choices.preset)?.labels?.length;
  const everyLabel = presetHasLabels ? findDetector(detectors, choices.model)?.labels : undefined;
  return {
    ...choices,
    labels: choices.labels.length > 0 ? choices.labels : everyLabel,
    ...times.boundsSecs(range.first ?? 0, range.last ?? times.lastFrame),
  };
}
