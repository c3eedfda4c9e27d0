// Written by `npm run generate` from docs/protocol.json and docs/openapi.json. Do not edit.

export type Request =
  | {
      op: 'ping';
      id?: number;
    }
  | {
      target: number;
      op: 'cancel';
      id?: number;
    }
  | {
      topic: string;
      /**
       * A place in a topic.
       */
      after?: {
        epoch: string;
        seq: number;
      };
      op: 'subscribe';
      id?: number;
    }
  | {
      topic: string;
      op: 'unsubscribe';
      id?: number;
    }
  | {
      topic: string;
      data?: unknown;
      terminal?: boolean;
      op: 'publish';
      id?: number;
    }
  | {
      media: string;
      frame: number;
      slot?: string | number;
      op: 'prepare';
      id?: number;
    }
  | {
      media: string;
      frame: number;
      points?: {
        x: number;
        y: number;
        /**
         * 1 on the object, 0 off it.
         */
        label: number;
      }[];
      /**
       * @minItems 4
       * @maxItems 4
       */
      box?: [number, number, number, number];
      candidates?: number;
      /**
       * How far, in pixels, a polygon may stray from the mask's edge.
       */
      tolerance?: number;
      slot?: string | number;
      draft?: boolean;
      /**
       * The model's masks as they are, with their specks and pinholes.
       */
      raw?: boolean;
      op: 'suggest';
      id?: number;
    }
  | {
      messages: {
        role: 'system' | 'user' | 'assistant' | 'tool';
        content?:
          | string
          | (
              | {
                  type: 'text';
                  text: string;
                }
              | {
                  type: 'image_url';
                  image_url: {
                    url: string;
                    detail?: 'auto' | 'low' | 'high' | 'original';
                  };
                }
              | {
                  type: 'frame';
                  media: string;
                  frame: number;
                  detail?: 'auto' | 'low' | 'high' | 'original';
                  /**
                   * @minItems 4
                   * @maxItems 4
                   */
                  box?: [number, number, number, number];
                  /**
                   * COCO's compressed run-length encoding, as pycocotools reads it.
                   */
                  rle?: {
                    /**
                     * Height, then width.
                     *
                     * @minItems 2
                     * @maxItems 2
                     */
                    size: [number, number];
                    counts: string;
                  };
                }
              | {
                  type: 'clip';
                  media: string;
                  first?: number;
                  last?: number;
                  frames?: number;
                }
            )[];
        reasoning_content?: string;
        tool_calls?: {
          id: string;
          type?: 'function';
          function: {
            name: string;
            /**
             * JSON, as text.
             */
            arguments: string;
          };
        }[];
        tool_call_id?: string;
      }[];
      max_tokens?: number;
      max_completion_tokens?: number;
      temperature?: number;
      top_p?: number;
      top_k?: number;
      seed?: number;
      stop?: string | string[];
      /**
       * Lets an answer go on repeating itself. OpenAI's API lacks this.
       */
      allow_loops?: boolean;
      tools?: unknown[];
      tool_choice?: unknown;
      reasoning_effort?: string;
      stream?: boolean;
      stream_options?: {
        include_usage?: boolean;
      };
      n?: number;
      logprobs?: boolean;
      frequency_penalty?: number;
      presence_penalty?: number;
      logit_bias?: {
        [k: string]: unknown;
      };
      response_format?: unknown;
      op: 'chat';
      id?: number;
    }
  | {
      job: string;
      op: 'job.pause';
      id?: number;
    }
  | {
      job: string;
      op: 'job.resume';
      id?: number;
    }
  | {
      job: string;
      op: 'job.cancel';
      id?: number;
    }
  | {
      job: string;
      before?: string;
      op: 'job.move';
      id?: number;
    }
  | {
      job: string;
      preset?: string;
      /**
       * A detector's name. By default, the preset's.
       */
      model?: string;
      /**
       * In seconds, compared with frames' times. `end` is exclusive.
       */
      start?: number;
      end?: number;
      stride?: number;
      labels?: string[];
      threshold?: number;
      op: 'job.update';
      id?: number;
    }
  | {
      op: 'jobs.clear';
      id?: number;
    }
  | {
      media: string;
      preset?: string;
      /**
       * A detector's name. By default, the preset's.
       */
      model?: string;
      /**
       * In seconds, compared with frames' times. `end` is exclusive.
       */
      start?: number;
      end?: number;
      stride?: number;
      labels?: string[];
      threshold?: number;
      op: 'analyze';
      id?: number;
    }
  | {
      media: string;
      objects: {
        /**
         * For a new object. A `track` keeps its own.
         */
        label?: string;
        track?: number;
        /**
         * With a `track` and none of these, the track's own objects are the prompts.
         */
        prompts?: {
          frame: number;
          points?: {
            x: number;
            y: number;
            /**
             * 1 on the object, 0 off it.
             */
            label: number;
          }[];
          /**
           * @minItems 4
           * @maxItems 4
           */
          box?: [number, number, number, number];
          /**
           * Alone, the mask itself. With points or a box, a mask for them to refine.
           */
          rle?: {
            /**
             * Height, then width.
             *
             * @minItems 2
             * @maxItems 2
             */
            size: [number, number];
            counts: string;
          };
        }[];
      }[];
      layer?: string;
      first?: number;
      last?: number;
      quality?: 'draft' | 'full';
      /**
       * The model's masks as they are, with their specks and pinholes.
       */
      raw?: boolean;
      op: 'propagate';
      id?: number;
    }
  | {
      media: string;
      name: string;
      op: 'layer.create';
      id?: number;
    }
  | {
      layer: string;
      name: string;
      op: 'layer.rename';
      id?: number;
    }
  | {
      layer: string;
      op: 'layer.continue';
      id?: number;
    }
  | {
      layer: string;
      force?: boolean;
      op: 'layer.delete';
      id?: number;
    }
  | {
      layer: string;
      track: number;
      name?: string;
      label?: string;
      op: 'track.update';
      id?: number;
    }
  | {
      layer: string;
      tracks: number[];
      into: number;
      op: 'track.merge';
      id?: number;
    }
  | {
      layer: string;
      frame: number;
      track: number;
      op: 'track.split';
      id?: number;
    }
  | {
      layer: string;
      track: number;
      op: 'track.delete';
      id?: number;
    }
  | {
      layer: string;
      frame: number;
      track?: number;
      label?: string;
      /**
       * @minItems 4
       * @maxItems 4
       */
      box?: [number, number, number, number];
      /**
       * COCO's compressed run-length encoding, as pycocotools reads it.
       */
      rle?: {
        /**
         * Height, then width.
         *
         * @minItems 2
         * @maxItems 2
         */
        size: [number, number];
        counts: string;
      };
      op: 'object.set';
      id?: number;
    }
  | {
      layer: string;
      frame: number;
      track: number;
      op: 'object.delete';
      id?: number;
    }
  | {
      media: string;
      op: 'undo';
      id?: number;
    }
  | {
      media: string;
      op: 'redo';
      id?: number;
    }
  | {
      name: string;
      /**
       * An RTSP stream to pull.
       */
      url?: string;
      /**
       * A video to replay.
       */
      media?: string;
      loop?: boolean;
      preset?: string;
      /**
       * A detector's name. By default, the preset's.
       */
      model?: string;
      threshold?: number;
      labels?: string[];
      record?: boolean;
      question?: string;
      op: 'live.open';
      id?: number;
    }
  | {
      name: string;
      /**
       * The sender's counter.
       */
      frame: number;
      /**
       * Seconds since the source opened, at capture.
       */
      time: number;
      /**
       * A JPEG.
       */
      image: Uint8Array;
      op: 'live.frame';
      id?: number;
    }
  | {
      name: string;
      preset?: string;
      /**
       * A detector's name. Empty for the server's default.
       */
      model?: string;
      threshold?: number;
      /**
       * Empty for all.
       */
      labels?: string[];
      record?: boolean;
      /**
       * Empty for none.
       */
      question?: string;
      op: 'live.update';
      id?: number;
    }
  | {
      name: string;
      points?: {
        x: number;
        y: number;
        /**
         * 1 on the object, 0 off it.
         */
        label: number;
      }[];
      /**
       * @minItems 4
       * @maxItems 4
       */
      box?: [number, number, number, number];
      label?: string;
      op: 'live.follow';
      id?: number;
    }
  | {
      name: string;
      track: number;
      op: 'live.unfollow';
      id?: number;
    }
  | {
      name: string;
      op: 'live.close';
      id?: number;
    };

export interface DoneByOp {
  ping: Nothing;
  cancel: Nothing;
  subscribe: Subscribed;
  unsubscribe: Nothing;
  publish: Nothing;
  prepare: Nothing;
  suggest: Suggested;
  chat: ChatDone;
  'job.pause': Nothing;
  'job.resume': Nothing;
  'job.cancel': Nothing;
  'job.move': Nothing;
  'job.update': Nothing;
  'jobs.clear': Cleared;
  analyze: QueuedAnalysis;
  propagate: QueuedPropagation;
  'layer.create': Changed;
  'layer.rename': Changed;
  'layer.continue': Continued;
  'layer.delete': Changed;
  'track.update': Changed;
  'track.merge': Changed;
  'track.split': Changed;
  'track.delete': Changed;
  'object.set': Changed;
  'object.delete': Changed;
  undo: Changed;
  redo: Changed;
  'live.open': LiveSource;
  'live.frame': Nothing;
  'live.update': LiveSource;
  'live.follow': Following;
  'live.unfollow': Nothing;
  'live.close': Recorded;
}

/**
 * A `done` also holds its op's fields in `DoneByOp`.
 */
export type Reply =
  | ({
      id: number;
      type: 'mask';
    } & Mask)
  | ({
      id: number;
      type: 'token';
    } & Text)
  | ({
      id: number;
      type: 'reasoning';
    } & Text)
  | ({
      id: number;
      type: 'done';
    } & Nothing)
  | ({
      id: number;
      type: 'cancelled';
    } & Nothing)
  | ({
      type: 'failed';
      id?: number;
    } & Error);

export type JobTopicEvent =
  | ({
      topic: string;
      seq: number;
      type: 'started';
    } & JobFields)
  | ({
      topic: string;
      seq: number;
      type: 'changed';
    } & JobFields)
  | ({
      topic: string;
      seq: number;
      type: 'done';
    } & JobFields)
  | ({
      topic: string;
      seq: number;
      type: 'failed';
    } & JobFields)
  | ({
      topic: string;
      seq: number;
      type: 'cancelled';
    } & JobFields)
  | ({
      topic: string;
      seq: number;
      type: 'progress';
    } & JobProgress)
  | ({
      topic: string;
      type: 'snapshot';
    } & JobFields)
  | ({
      topic: string;
      seq: number;
      type: 'result';
    } & FrameResult)
  | ({
      topic: string;
      type: 'lagged';
    } & Lagged);

export type JobsTopicEvent =
  | ({
      topic: string;
      seq: number;
      type: 'started';
    } & JobFields)
  | ({
      topic: string;
      seq: number;
      type: 'changed';
    } & JobFields)
  | ({
      topic: string;
      seq: number;
      type: 'done';
    } & JobFields)
  | ({
      topic: string;
      seq: number;
      type: 'failed';
    } & JobFields)
  | ({
      topic: string;
      seq: number;
      type: 'cancelled';
    } & JobFields)
  | ({
      topic: string;
      seq: number;
      type: 'progress';
    } & JobProgress)
  | ({
      topic: string;
      type: 'snapshot';
    } & JobList)
  | ({
      topic: string;
      seq: number;
      type: 'cleared';
    } & Cleared)
  | ({
      topic: string;
      type: 'lagged';
    } & Lagged);

export type LibraryTopicEvent =
  | ({
      topic: string;
      seq: number;
      type: 'changed';
    } & MediaChanged)
  | ({
      topic: string;
      type: 'lagged';
    } & Lagged);

export type MediaTopicEvent =
  | ({
      topic: string;
      seq: number;
      type: 'changed';
    } & Changed)
  | ({
      topic: string;
      type: 'lagged';
    } & Lagged);

export type ModelsTopicEvent =
  | ({
      topic: string;
      type: 'snapshot';
    } & ModelList)
  | ({
      topic: string;
      seq: number;
      type: 'progress';
    } & ModelLoadingEvent)
  | ({
      topic: string;
      seq: number;
      type: 'done';
    } & ModelNothingEvent)
  | ({
      topic: string;
      seq: number;
      type: 'failed';
    } & ModelErrorEvent)
  | ({
      topic: string;
      type: 'lagged';
    } & Lagged);

export type SourcesTopicEvent =
  | ({
      topic: string;
      type: 'snapshot';
    } & LiveSources)
  | ({
      topic: string;
      seq: number;
      type: 'changed';
    } & SourceChanged)
  | ({
      topic: string;
      type: 'lagged';
    } & Lagged);

export type SourceTopicEvent =
  | ({
      topic: string;
      type: 'snapshot';
    } & LiveSource)
  | ({
      topic: string;
      seq: number;
      type: 'changed';
    } & LiveSource)
  | ({
      topic: string;
      seq: number;
      type: 'online';
    } & Nothing)
  | ({
      topic: string;
      seq: number;
      type: 'offline';
    } & Offline)
  | ({
      topic: string;
      seq: number;
      type: 'result';
    } & LiveResult)
  | ({
      topic: string;
      seq: number;
      type: 'stats';
    } & LiveStats)
  | ({
      topic: string;
      seq: number;
      type: 'warning';
    } & Warning)
  | ({
      topic: string;
      seq: number;
      type: 'token';
    } & LiveToken)
  | ({
      topic: string;
      seq: number;
      type: 'answer';
    } & LiveAnswer)
  | ({
      topic: string;
      seq: number;
      type: 'recorded';
    } & Recorded)
  | ({
      topic: string;
      seq: number;
      type: 'done';
    } & Recorded)
  | ({
      topic: string;
      seq: number;
      type: 'failed';
    } & Error)
  | ({
      topic: string;
      type: 'lagged';
    } & Lagged);

export type PictureTopicEvent =
  | ({
      topic: string;
      seq: number;
      type: 'picture';
    } & LivePicture)
  | ({
      topic: string;
      seq: number;
      type: 'done';
    } & Nothing)
  | ({
      topic: string;
      type: 'lagged';
    } & Lagged);

export type AppTopicEvent =
  | ({
      topic: string;
      seq: number;
      type: 'data';
    } & Data)
  | ({
      topic: string;
      seq: number;
      type: 'done';
    } & Data)
  | ({
      topic: string;
      type: 'lagged';
    } & Lagged);

export interface Nothing {}

/**
 * What `subscribe` answers with.
 */
export interface Subscribed {
  epoch: string;
  seq: number;
  recovered: boolean;
}

/**
 * Where a click's time went.
 */
export interface Suggested {
  /**
   * Waiting for the cores, the model, the frame and its embedding.
   */
  queue_ms: number;
  /**
   * Turning the prompt into masks.
   */
  compute_ms: number;
}

/**
 * How a reply ended.
 */
export interface ChatDone {
  finish_reason: FinishReason;
  usage: Usage;
  /**
   * By this request. The others came from the cache.
   */
  images_encoded: number;
  images_omitted: number;
  tool_calls?: ToolCall[];
}

export type FinishReason = 'stop' | 'length' | 'tool_calls';

export interface Usage {
  prompt_tokens: number;
  completion_tokens: number;
  total_tokens: number;
  prompt_tokens_details: PromptTokensDetails;
}

export interface PromptTokensDetails {
  cached_tokens: number;
}

export interface ToolCall {
  id: string;
  type: ToolKind;
  function: FunctionCall;
}

export type ToolKind = 'function';

export interface FunctionCall {
  name: string;
  /**
   * JSON, as text.
   */
  arguments: string;
}

/**
 * The ids of the jobs that were forgotten.
 */
export interface Cleared {
  jobs: string[];
}

export interface QueuedAnalysis {
  job: string;
  layer: string;
}

export interface QueuedPropagation {
  job: string;
  layer: string;
  /**
   * One for each of the request's objects.
   */
  tracks: number[];
}

/**
 * The fields of a `changed` event.
 */
export interface Changed {
  layer?: string;
  revision?: number;
  first?: number;
  last?: number;
  /**
   * The track that an edit made or acted on.
   */
  track?: number;
  /**
   * What `undo` or `redo` stepped over.
   */
  description?: string;
  /**
   * How many objects a merge hid, on frames that its tracks shared.
   */
  dropped?: number;
}

export interface Continued {
  jobs: string[];
}

export interface LiveSource {
  name: string;
  kind: SourceKind;
  state: SourceState;
  /**
   * Without its credentials, path or query.
   */
  url?: string;
  media?: string;
  preset: string;
  /**
   * Absent for the server's default detector.
   */
  model?: string;
  short_side: number;
  threshold: number;
  threshold_from: ThresholdFrom;
  labels?: string[];
  record: boolean;
  question?: string;
  following: number[];
  opened_at: string;
  width?: number;
  height?: number;
  last_frame_age_secs?: number;
  /**
   * Why it is offline.
   */
  message?: string;
}

export type SourceKind = 'camera' | 'stream' | 'replay';

export type SourceState = 'connecting' | 'online' | 'offline' | 'closing';

/**
 * What can change while a source runs. It is stored for streams, so a change to it needs a store migration.
 * Who set a source's threshold, which decides what a new preset or detector does to it.
 */
export type ThresholdFrom = 'user' | 'preset' | 'detector';

export interface Following {
  track: number;
}

/**
 * A recorded segment. Both fields are absent where nothing was recorded.
 */
export interface Recorded {
  media?: string;
  layer?: string;
}

export interface Mask {
  stage: Stage;
  /**
   * 0 is the best candidate.
   */
  rank: number;
  /**
   * The model's estimate of the mask's IoU with the object.
   */
  score: number;
  /**
   * All zero for an empty mask.
   *
   * @minItems 4
   * @maxItems 4
   */
  box: [number, number, number, number];
  area: number;
  rle: Rle;
  polygons: Polygon[];
}

export type Stage = 'draft' | 'final';

/**
 * COCO's compressed run-length encoding, as pycocotools reads it.
 */
export interface Rle {
  /**
   * Height, then width.
   *
   * @minItems 2
   * @maxItems 2
   */
  size: [number, number];
  counts: string;
}

/**
 * One piece of a mask. Rings are `x, y` pairs, and do not repeat their first point.
 */
export interface Polygon {
  outer: number[];
  holes: number[][];
}

/**
 * The next piece of a chat answer.
 */
export interface Text {
  text: string;
}

/**
 * The message names the cause and the remedy.
 */
export interface Error {
  code: Code;
  message: string;
}

export type Code =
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

export interface Hello {
  version: number;
  role: Role;
}

/**
 * What a caller may do.
 */
export type Role = 'view' | 'full';

export type JobKind = 'rendition' | 'analysis' | 'propagation';

export type JobState = 'queued' | 'running' | 'paused' | 'done' | 'failed' | 'cancelled';

export interface JobFields {
  kind: JobKind;
  /**
   * Absent from a job on many items, or on none.
   */
  media?: string;
  layer?: string;
  state: JobState;
  /**
   * Lower runs sooner.
   */
  position: number;
  /**
   * In frames, or for a job on many items, in items.
   */
  done: number;
  total: number;
  created_at: string;
  settings: unknown;
  error?: Error;
  job: string;
  code?: Code;
  message?: string;
}

export interface JobProgress {
  job: string;
  done: number;
  total: number;
}

export interface FrameResult {
  frame: number;
  /**
   * In seconds.
   */
  time: number;
  objects: Object[];
}

export interface Object {
  track: number;
  label: string;
  score: number;
  /**
   * @minItems 4
   * @maxItems 4
   */
  box: [number, number, number, number];
  source: Origin;
  rle?: Rle;
  /**
   * The name that a person gave the track.
   */
  name?: string;
}

export type Origin = 'model' | 'interpolated' | 'human';

export interface Lagged {
  /**
   * The events missing just before the next one.
   */
  dropped: number;
}

export interface JobList {
  jobs: Job[];
}

export interface Job {
  id: string;
  kind: JobKind;
  /**
   * Absent from a job on many items, or on none.
   */
  media?: string;
  layer?: string;
  state: JobState;
  /**
   * Lower runs sooner.
   */
  position: number;
  /**
   * In frames, or for a job on many items, in items.
   */
  done: number;
  total: number;
  created_at: string;
  settings: unknown;
  error?: Error;
}

export interface MediaChanged {
  media: string;
}

export interface ModelList {
  models: ModelStatus[];
}

export interface ModelStatus {
  model: string;
  state: ModelState;
  done: number;
  total: number;
}

export type ModelState = 'absent' | 'downloading' | 'stored' | 'loading' | 'ready' | 'failed';

/**
 * In bytes.
 */
export interface ModelLoadingEvent {
  model: string;
  stage: 'download' | 'load';
  done: number;
  total: number;
}

export interface ModelNothingEvent {
  model: string;
}

/**
 * The message names the cause and the remedy.
 */
export interface ModelErrorEvent {
  model: string;
  code: Code;
  message: string;
}

export interface LiveSources {
  sources: LiveSource[];
}

export interface SourceChanged {
  name: string;
}

export interface Offline {
  message: string;
  /**
   * Zero for a camera, which is not asked again.
   */
  retry_in_secs: number;
}

export interface LiveResult {
  frame: number;
  time: number;
  width: number;
  height: number;
  captured_at: string;
  /**
   * From the frame's arrival to this result.
   */
  latency_ms: number;
  objects: MovingObject[];
}

export interface MovingObject {
  track: number;
  label: string;
  score: number;
  /**
   * @minItems 4
   * @maxItems 4
   */
  box: [number, number, number, number];
  source: Origin;
  rle?: Rle;
  /**
   * The name that a person gave the track.
   */
  name?: string;
  /**
   * Of each edge of the box, in pixels a second.
   *
   * @minItems 4
   * @maxItems 4
   */
  velocity: [number, number, number, number];
}

/**
 * Rates and times are over the last few seconds, and counts since the source opened.
 */
export interface LiveStats {
  input_fps: number;
  analysed_fps: number;
  received: number;
  analysed: number;
  /**
   * Replaced by a newer frame before their turn.
   */
  dropped: number;
  failed: number;
  /**
   * The median.
   */
  latency_ms: number;
  latency_p95_ms: number;
  /**
   * The median time that one frame had the cores.
   */
  detection_ms: number;
}

/**
 * Something failed, and the source goes on.
 */
export interface Warning {
  code: Code;
  message: string;
  frame?: number;
}

export interface LiveToken {
  frame: number;
  text: string;
}

export interface LiveAnswer {
  frame: number;
  question: string;
  text: string;
}

export interface LivePicture {
  frame: number;
  time: number;
  image: Binary;
}

/**
 * Bytes. MessagePack carries them as they are.
 */
export type Binary = Uint8Array;

/**
 * A client's event under `app/`.
 */
export interface Data {
  data: unknown;
}

export interface Health {
  status: string;
}

export interface Ticket {
  ticket: string;
  expires_in_secs: number;
}

export interface Media {
  id: string;
  name: string;
  kind: MediaKind;
  width: number;
  height: number;
  frames: number;
  /**
   * In seconds.
   */
  duration: number;
  playable: boolean;
  bytes: number;
  content_type: string;
  created_at: string;
  origin: MediaOrigin;
  version: number;
  /**
   * Its file cannot be read now.
   */
  missing: boolean;
  warnings: string[];
  /**
   * The latest attempt at a rendition, until one succeeds.
   */
  rendition_job?: string;
}

export type MediaKind = 'video' | 'image';

/**
 * Clients learn that a file was imported, not where the server keeps it.
 */
export type MediaOrigin = 'upload' | 'import';

export interface Timestamps {
  /**
   * In seconds, one for each frame.
   */
  times: number[];
}

export interface Layer {
  id: string;
  media: string;
  name: string;
  revision: number;
  /**
   * Made on frames that the media's source no longer has.
   */
  stale: boolean;
  /**
   * Whether it holds a person's edits.
   */
  edited: boolean;
  incomplete?: Incomplete;
  /**
   * The media's, when the layer was made.
   */
  width: number;
  height: number;
  frames: number;
  created_at: string;
  model?: ModelStamp;
  settings?: unknown;
}

/**
 * Over the layer's jobs that have not reached their end.
 */
export interface Incomplete {
  /**
   * In frames.
   */
  done: number;
  total: number;
  /**
   * Whether a job is still queued, running or paused. Otherwise they were cancelled or failed.
   */
  active: boolean;
}

/**
 * The weights that made a result.
 */
export interface ModelStamp {
  name: string;
  /**
   * A repository's commit, or a hash of an upload. `None` for a folder of the user's.
   */
  revision: string | null;
  precision: string;
}

/**
 * What `undo` and `redo` would do.
 */
export interface History {
  undo: string | null;
  redo: string | null;
}

/**
 * What a person says of a range of frames.
 */
export interface Annotation {
  id: string;
  kind: AnnotationKind;
  label: string;
  first: number;
  last: number;
  track?: number;
  /**
   * The layer that `track` is in. By default, the media's newest.
   */
  layer?: string;
  note?: string;
  /**
   * Made on frames that the media's source no longer has.
   */
  stale: boolean;
}

export type AnnotationKind = ('event' | 'custom') | 'exclude';

export interface TrackSummary {
  track: number;
  /**
   * The commonest.
   */
  label: string;
  name?: string;
  first: number;
  last: number;
  first_time: number;
  last_time: number;
  frames: number;
  /**
   * The mean.
   */
  score: number;
  spans: Spans;
}

/**
 * Unbroken runs of frames, as first and last.
 */
export type Spans = [number, number][];

export interface TrackPrompts {
  track: number;
  prompts: FramePrompt[];
}

export interface FramePrompt {
  frame: number;
  points?: Point[];
  /**
   * @minItems 4
   * @maxItems 4
   */
  box?: [number, number, number, number];
  /**
   * Alone, the mask itself. With points or a box, a mask for them to refine.
   */
  rle?: Rle;
}

export interface Point {
  x: number;
  y: number;
  /**
   * 1 on the object, 0 off it.
   */
  label: number;
}

export interface Counts {
  bucket_frames: number;
  analysed: Spans;
  /**
   * For each label, the most objects in any one frame of each bucket.
   */
  labels: {
    [k: string]: number[];
  };
}

export interface Detector {
  name: string;
  /**
   * Its family, such as `detr` or `yolo`. It is `unknown`, with no labels, while its files cannot be read.
   */
  kind: string;
  /**
   * Sorted.
   */
  labels: string[];
  /**
   * The least score that is reported where neither the request nor the preset has one.
   */
  threshold: number;
  /**
   * Whether it is used where no `model` is given.
   */
  default: boolean;
  /**
   * Whether it can be replaced and deleted. An upload has its own picture size, and ignores `short_side`.
   */
  uploaded: boolean;
}

export interface NamedPreset {
  name: string;
  builtin: boolean;
  /**
   * A detector's name. By default, the server's `detect_model`.
   */
  model?: string;
  /**
   * The shorter side of the picture that the detector sees, in pixels. An uploaded detector has its own size.
   */
  short_side: number;
  stride?: number;
  /**
   * At least this many, where there is no `stride`.
   */
  detections_per_sec?: number;
  /**
   * By default, the detector's own. Answers show that of the preset's detector.
   */
  threshold?: number;
  labels?: string[];
}

export interface Listing {
  path: string | null;
  parent: string | null;
  entries: Entry[];
}

export interface Entry {
  name: string;
  path: string;
  kind: 'folder' | 'file';
  bytes?: number;
}

/**
 * What a person says of a range of frames.
 */
export interface AnnotationFields {
  kind: ('event' | 'custom') | 'exclude';
  label?: string;
  first: number;
  last: number;
  track?: number;
  /**
   * The layer that `track` is in. By default, the media's newest.
   */
  layer?: string;
  note?: string;
}

export interface PresetFields {
  /**
   * A detector's name. By default, the server's `detect_model`.
   */
  model?: string;
  /**
   * The shorter side of the picture that the detector sees, in pixels. An uploaded detector has its own size.
   */
  short_side: number;
  stride?: number;
  /**
   * At least this many, where there is no `stride`.
   */
  detections_per_sec?: number;
  /**
   * By default, the detector's own. Answers show that of the preset's detector.
   */
  threshold?: number;
  labels?: string[];
}

export type ExportFormat =
  | 'coco'
  | 'coco_polygons'
  | 'mot'
  | 'mot_gt'
  | 'yolo'
  | 'yolo_seg'
  | 'png'
  | 'mp4'
  | 'jsonl'
  | 'csv'
  | 'tracks_csv'
  | 'annotations_csv';
