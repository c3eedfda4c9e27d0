/** Everything that crosses the socket or HTTP, spelled as the server spells it. */
import type { AnalysisOperations, AnalysisSettings } from './wireAnalysis.ts';
import type { ChatOperations } from './wireChat.ts';
import type { EditOperations, FrameResult, MediaChange } from './wireLayers.ts';
import type { LiveEvent, LiveListEvent, LiveOperations, LivePictureEvent } from './wireLive.ts';
import type { PropagationOperations, PropagationSettings } from './wirePropagation.ts';

export type ErrorCode =
  | 'bad_request'
  | 'unauthorized'
  | 'forbidden'
  | 'not_found'
  | 'conflict'
  | 'too_large'
  | 'unsupported_media'
  | 'context_exceeded'
  | 'overloaded'
  | 'internal';

export interface WireError {
  code: ErrorCode;
  message: string;
}

export interface Progress {
  done: number;
  total: number;
}

// Media

export interface Media {
  id: string;
  name: string;
  kind: 'video' | 'image';
  width: number;
  height: number;
  frames: number;
  /** Seconds from the start of the first frame to the end of the last. */
  duration: number;
  playable: boolean;
  bytes: number;
  /** RFC 3339. */
  created_at: string;
  origin: 'upload' | 'import';
  /** Rises when an imported source changes. */
  version: number;
  /** An imported source has vanished. */
  missing: boolean;
  warnings: string[];
  rendition_job?: string;
}

export interface ImportEntry {
  name: string;
  path: string;
  kind: 'folder' | 'file';
  bytes?: number;
}

export interface ImportListing {
  path: string | null;
  parent: string | null;
  entries: ImportEntry[];
}

/** `view` may read and subscribe, and nothing else. */
export type Role = 'full' | 'view';

export interface Ticket {
  ticket: string;
  expires_in_secs: number;
}

// Jobs and models

export interface Job extends Progress {
  id: string;
  kind: 'rendition' | 'analysis' | 'propagation';
  media: string;
  layer?: string;
  state: 'queued' | 'running' | 'paused' | 'done' | 'failed' | 'cancelled';
  /** Lower runs sooner. */
  position: number;
  /** RFC 3339. */
  created_at: string;
  settings?: AnalysisSettings | PropagationSettings | null;
  error?: WireError;
}

export interface ModelStatus extends Progress {
  model: string;
  state: 'absent' | 'downloading' | 'stored' | 'loading' | 'ready' | 'failed';
}

// Masks. Coordinates are display pixels from the top-left corner.

export type Box = [x0: number, y0: number, x1: number, y1: number];

export interface Position {
  x: number;
  y: number;
}

export interface PromptPoint extends Position {
  /** 1 is on the object, 0 is off it. */
  label: 0 | 1;
}

export interface Prompt {
  points?: PromptPoint[];
  box?: Box;
}

/** COCO compressed run lengths. */
export interface Rle {
  size: [height: number, width: number];
  counts: string;
}

export interface Polygon {
  outer: number[];
  holes: number[][];
}

export interface Mask {
  type: 'mask';
  stage: 'draft' | 'final';
  /** 0 is the best. */
  rank: number;
  score: number;
  box: Box;
  area: number;
  rle: Rle;
  polygons: Polygon[];
}

// Requests

export interface Cursor {
  epoch: string;
  seq: number;
}

interface FrameRequest {
  media: string;
  frame: number;
  /** A newer request with the same slot cancels this one. */
  slot?: string;
}

export interface SuggestRequest extends FrameRequest, Prompt {
  candidates?: 1 | 2 | 3;
  tolerance?: number;
  draft?: boolean;
}

export interface SuggestTimings {
  queue_ms: number;
  compute_ms: number;
}

export interface Operation<Fields, Done = unknown, Event = never> {
  fields: Fields;
  done: Done;
  event: Event;
}

export interface Operations
  extends AnalysisOperations, ChatOperations, EditOperations, LiveOperations, PropagationOperations {
  ping: Operation<object>;
  cancel: Operation<{ target: number }>;
  subscribe: Operation<{ topic: string; after?: Cursor }, Cursor & { recovered: boolean }>;
  unsubscribe: Operation<{ topic: string }>;
  publish: Operation<{ topic: `app/${string}`; data: unknown; terminal?: boolean }>;
  prepare: Operation<FrameRequest>;
  suggest: Operation<SuggestRequest, SuggestTimings, Mask>;
}

// Topics

/** Only replies have an `id`, so events name the job in `job`. */
type JobFields = Omit<Job, 'id'> & { job: string };

type JobChange =
  | ({ type: 'started' | 'changed' | 'done' | 'cancelled' } & JobFields)
  | ({ type: 'failed' } & JobFields & WireError)
  | ({ type: 'progress'; job: string } & Progress);

export type JobEvent = JobChange | ({ type: 'snapshot' } & JobFields) | ({ type: 'result' } & FrameResult);

export type QueueEvent = JobChange | { type: 'snapshot'; jobs: Job[] } | { type: 'cleared'; jobs: string[] };

export type ModelEvent =
  | { type: 'snapshot'; models: ModelStatus[] }
  | ({ type: 'progress'; model: string; stage: 'download' | 'load' } & Progress)
  | { type: 'done'; model: string }
  | ({ type: 'failed'; model: string } & WireError);

export interface Topics {
  library: { type: 'changed'; media: string };
  models: ModelEvent;
  jobs: QueueEvent;
  live: LiveListEvent;
  [topic: `live/${string}`]: LiveEvent;
  [topic: `media/${string}`]: { type: 'changed' } & MediaChange;
  [topic: `job/${string}`]: JobEvent;
  [topic: `app/${string}`]: { type: 'data' | 'done'; data: unknown };
}

export type Topic = keyof Topics;
export type TopicEvent<T extends Topic> =
  (T extends `live/${string}/picture` ? LivePictureEvent : Topics[T]) | { type: 'lagged'; dropped: number };

/** The fields that route a message: `id` for a reply, `topic` for an event, neither for `hello`. */
export interface Envelope {
  type: string;
  id?: number;
  topic?: string;
  seq?: number;
}
