/** Live sources and what they publish, spelled as the server spells it. */
import type { Operation, Prompt, WireError } from './wire.ts';
import type { FrameResult, TrackedObject } from './wireLayers.ts';

export interface LiveSettings {
  /** It brings its own threshold and labels, unless they are given too. */
  preset?: string;
  threshold?: number;
  /** Empty means all. */
  labels?: string[];
  record?: boolean;
  /** Asked again and again about the newest frame. Empty stops it. */
  question?: string;
}

export interface LiveSource extends LiveSettings {
  name: string;
  kind: 'camera' | 'stream' | 'replay';
  state: 'connecting' | 'online' | 'offline' | 'closing';
  /** Without credentials. */
  url?: string;
  media?: string;
  preset: string;
  threshold: number;
  record: boolean;
  /** The tracks that have masks. */
  following: number[];
  /** RFC 3339. */
  opened_at: string;
  width?: number;
  height?: number;
  last_frame_age_secs?: number;
  /** Why it is offline. */
  message?: string;
}

/** Without `url` or `media` it is a camera: this socket sends its frames, and it closes with the socket. */
export interface LiveOpenRequest extends LiveSettings {
  name: string;
  url?: string;
  media?: string;
  loop?: boolean;
}

export interface LivePicture {
  frame: number;
  /** Seconds since the source opened, at capture. */
  time: number;
  /** JPEG. */
  image: Uint8Array;
}

export interface LiveObject extends TrackedObject {
  /** Pixels a second, for each of the box's numbers. */
  velocity: [x0: number, y0: number, x1: number, y1: number];
}

export interface LiveResult extends FrameResult {
  width: number;
  height: number;
  /** RFC 3339. */
  captured_at: string;
  latency_ms: number;
  objects: LiveObject[];
}

export interface LiveStats {
  input_fps: number;
  analysed_fps: number;
  received: number;
  analysed: number;
  dropped: number;
  failed: number;
  /** The median, from receipt to result. */
  latency_ms: number;
  latency_p95_ms: number;
  detection_ms: number;
}

/** A recorded segment and its results. */
export interface Recording {
  media: string;
  layer: string;
}

export type LiveEvent =
  | ({ type: 'snapshot' | 'changed' } & LiveSource)
  | { type: 'online' }
  | { type: 'offline'; message: string; retry_in_secs: number }
  | ({ type: 'result' } & LiveResult)
  | ({ type: 'stats' } & LiveStats)
  | ({ type: 'warning'; frame?: number } & WireError)
  | { type: 'token'; frame: number; text: string }
  | { type: 'answer'; frame: number; question: string; text: string }
  | ({ type: 'recorded' } & Recording)
  | ({ type: 'done' } & Partial<Recording>)
  | ({ type: 'failed' } & WireError);

export type LivePictureEvent = ({ type: 'picture' } & LivePicture) | { type: 'done' };

export type LiveListEvent = { type: 'snapshot'; sources: LiveSource[] } | { type: 'changed'; name: string };

export interface LiveOperations {
  'live.open': Operation<LiveOpenRequest, LiveSource>;
  'live.frame': Operation<{ name: string } & LivePicture>;
  'live.update': Operation<{ name: string } & LiveSettings, LiveSource>;
  'live.follow': Operation<{ name: string; label?: string } & Prompt, { track: number }>;
  'live.unfollow': Operation<{ name: string; track: number }>;
  'live.close': Operation<{ name: string }, Partial<Recording>>;
}
