/** Presets, analyses and the control of jobs, spelled as the server spells them. */
import type { Operation } from './wire.ts';
import type { FrameRange } from './wireLayers.ts';

export interface PresetFields {
  /** Pixels. */
  short_side: number;
  /** Frames from one detection to the next. A preset has this or `detections_per_sec`. */
  stride?: number;
  detections_per_sec?: number;
  threshold?: number;
  labels?: string[];
}

export interface Preset extends PresetFields {
  name: string;
  builtin: boolean;
  threshold: number;
}

/** What is left out comes from the preset. */
export interface AnalysisOptions {
  preset?: string;
  /** Seconds. */
  start?: number;
  /** Seconds, exclusive. */
  end?: number;
  stride?: number;
  labels?: string[];
  threshold?: number;
}

export interface AnalysisSettings extends AnalysisOptions, FrameRange {
  preset: string;
  short_side: number;
  stride: number;
  threshold: number;
}

type JobOperation<Fields = unknown> = Operation<{ job: string } & Fields>;

export interface AnalysisOperations {
  analyze: Operation<{ media: string } & AnalysisOptions, { job: string; layer: string }>;
  'job.pause': JobOperation;
  'job.resume': JobOperation;
  'job.cancel': JobOperation;
  /** Without `before`, to the end. */
  'job.move': JobOperation<{ before?: string }>;
  'job.update': JobOperation<AnalysisOptions>;
  'jobs.clear': Operation<object>;
}
