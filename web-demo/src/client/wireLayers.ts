/** Layers, their results, annotations and edits, spelled as the server spells them. */
import type { Box, Operation, Rle } from './wire.ts';
import type { AnalysisSettings } from './wireAnalysis.ts';
import type { PropagationSettings } from './wirePropagation.ts';

/** Inclusive. */
export interface FrameRange {
  first: number;
  last: number;
}

export type FrameSpan = [first: number, last: number];

export interface Layer {
  id: string;
  media: string;
  name: string;
  revision: number;
  /** Made from a source that has since changed or vanished. */
  stale: boolean;
  width: number;
  height: number;
  frames: number;
  /** RFC 3339. */
  created_at: string;
  model?: { name: string; revision: string; precision: string };
  settings?: AnalysisSettings | PropagationSettings;
}

export interface TrackedObject {
  track: number;
  label: string;
  score: number;
  box: Box;
  source: 'model' | 'interpolated' | 'human';
  rle?: Rle;
}

export interface FrameResult {
  frame: number;
  time: number;
  objects: TrackedObject[];
}

export interface Track extends FrameRange {
  track: number;
  label: string;
  name?: string;
  frames: number;
  /** The mean. */
  score: number;
  spans: FrameSpan[];
}

export interface Counts {
  bucket_frames: number;
  analysed: FrameSpan[];
  /** The greatest count in each bucket, from frame 0. */
  labels: Record<string, number[]>;
}

export type ExportFormat =
  | 'coco'
  | 'coco_polygons'
  | 'mot'
  | 'yolo'
  | 'yolo_seg'
  | 'png'
  | 'mp4'
  | 'jsonl'
  | 'csv'
  | 'tracks_csv'
  | 'annotations_csv';

export interface AnnotationFields extends FrameRange {
  kind: 'event' | 'exclude' | 'custom';
  label: string;
  note?: string;
  track?: number;
  /** The layer that `track` is in. */
  layer?: string;
}

export interface Annotation extends AnnotationFields {
  id: string;
  stale: boolean;
}

/** Short descriptions of what the next undo and redo would do. */
export interface EditHistory {
  undo: string | null;
  redo: string | null;
}

export interface MediaChange extends Partial<FrameRange> {
  layer?: string;
  revision?: number;
}

export interface ObjectFields {
  frame: number;
  /** Without it, a new track starts, which needs a `label`. */
  track?: number;
  label?: string;
  box?: Box;
  rle?: Rle;
}

/** The fields of each edit, besides `layer`. */
export interface LayerEdits {
  /** An empty name removes it. */
  'track.update': { track: number; name?: string; label?: string };
  'track.merge': { tracks: number[]; into: number };
  /** From `frame` on becomes the new track. */
  'track.split': { track: number; frame: number };
  'track.delete': { track: number };
  'object.set': ObjectFields;
  'object.delete': { frame: number; track: number };
}

export interface EditDone {
  revision: number;
  track?: number;
}

export type EditOperations = { [Op in keyof LayerEdits]: Operation<{ layer: string } & LayerEdits[Op], EditDone> } & {
  'layer.create': Operation<{ media: string; name: string }, { layer: string }>;
  'layer.rename': Operation<{ layer: string; name: string }>;
  'layer.delete': Operation<{ layer: string; force?: boolean }>;
  undo: Operation<{ media: string }>;
  redo: Operation<{ media: string }>;
};
