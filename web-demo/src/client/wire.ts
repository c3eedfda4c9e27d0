/** The server's data, under the client's names. `Object` and `Error` would hide the language's own. */
import type * as Schema from './generated.ts';

export type {
  Annotation,
  AnnotationFields,
  Changed as MediaChange,
  ChatDone,
  Code as ErrorCode,
  Counts,
  Detector,
  Entry as ImportEntry,
  Error as WireError,
  ExportFormat,
  FramePrompt,
  FrameResult,
  History as EditHistory,
  Job,
  Layer,
  Listing as ImportListing,
  LivePicture,
  LiveResult,
  LiveSource,
  LiveStats,
  Mask,
  Media,
  ModelStatus,
  MovingObject as LiveObject,
  NamedPreset as Preset,
  Object as TrackedObject,
  Point as PromptPoint,
  Polygon,
  PresetFields,
  Recorded as Recording,
  Rle,
  Role,
  Suggested as SuggestTimings,
  Ticket,
  TrackPrompts,
  TrackSummary as Track,
} from './generated.ts';

/** `[x0, y0, x1, y1]`, in display pixels from the top-left corner. */
export type Box = Schema.Object['box'];
export type Position = Pick<Schema.Point, 'x' | 'y'>;
export type Prompt = Pick<Schema.FramePrompt, 'points' | 'box'>;
/** Inclusive. */
export type FrameRange = Pick<Schema.TrackSummary, 'first' | 'last'>;
export type FrameSpan = Schema.Spans[number];
export type Progress = Pick<Schema.Job, 'done' | 'total'>;
export type Cursor = Pick<Schema.Subscribed, 'epoch' | 'seq'>;

/** The fields that route a message: `id` for a reply, `topic` for an event, neither for `hello`. */
export interface Envelope {
  type: string;
  id?: number;
  topic?: string;
  seq?: number;
}
