/** Chat about pictures, spelled as the server spells it. */
import type { Box, Operation, Rle } from './wire.ts';
import type { FrameRange } from './wireLayers.ts';

export interface FramePart {
  type: 'frame';
  media: string;
  frame: number;
  /** Crops the picture. */
  box?: Box;
  /** Crops the picture to the mask, and greys the rest. */
  rle?: Rle;
}

export interface ClipPart extends FrameRange {
  type: 'clip';
  media: string;
  /** How many are sampled from the range: 4 by default, and at most 8. */
  frames?: number;
}

export type ContentPart = { type: 'text'; text: string } | FramePart | ClipPart;

export interface ChatMessage {
  role: 'system' | 'user' | 'assistant';
  content: string | ContentPart[];
}

export interface ChatRequest {
  messages: ChatMessage[];
  max_tokens?: number;
  temperature?: number;
}

export interface ChatDone {
  finish_reason: 'stop' | 'length' | 'tool_calls';
  usage: {
    prompt_tokens: number;
    completion_tokens: number;
    prompt_tokens_details: { cached_tokens: number };
  };
  images_encoded: number;
  /** Earlier images that the server's limit left out. */
  images_omitted: number;
}

export interface ChatOperations {
  chat: Operation<ChatRequest, ChatDone, { type: 'token'; text: string }>;
}
