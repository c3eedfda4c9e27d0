import type { AnalysisOptions, AnalysisSettings, FrameRange, FrameTimes, Preset } from '../../client/index.ts';

/** What the form holds. No labels means all of them. */
export interface Choices {
  preset: string;
  threshold: number;
  labels: string[];
  stride?: number;
}

/** What the user has set. The rest follows the preset. */
export type Overrides = Partial<Omit<Choices, 'preset'>>;

export function choicesOf({ name, threshold, labels }: Preset, overrides: Overrides): Choices {
  return { preset: name, threshold, labels: labels ?? [], ...overrides };
}

/** Where a job's settings depart from its preset. */
export function overridesOf(
  { threshold, stride, labels = [] }: AnalysisSettings,
  preset: Preset | undefined,
): Overrides {
  return {
    stride,
    ...(threshold !== preset?.threshold && { threshold }),
    ...(labels.join() !== (preset?.labels ?? []).join() && { labels }),
  };
}

export interface Catalogue {
  presets: Preset[];
  labels: string[];
  times: FrameTimes;
}

export function optionsOf(choices: Choices, range: Partial<FrameRange>, catalogue: Catalogue): AnalysisOptions {
  const { presets, labels: allLabels, times } = catalogue;
  // Leaving the labels out would bring the preset's own back.
  const everyLabel = presets.find(({ name }) => name === choices.preset)?.labels?.length ? allLabels : undefined;
  return {
    ...choices,
    labels: choices.labels.length > 0 ? choices.labels : everyLabel,
    ...times.boundsSecs(range.first ?? 0, range.last ?? times.lastFrame),
  };
}
