import type { AnalysisOptions, FrameRange, FrameTimes, Preset } from '../client/index.ts';

/** What the form holds. No labels means all of them. */
export interface Choices {
  preset: string;
  threshold: number;
  labels: string[];
  stride?: number;
}

export function choicesOf({ name, threshold, labels }: Preset): Choices {
  return { preset: name, threshold, labels: labels ?? [] };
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
