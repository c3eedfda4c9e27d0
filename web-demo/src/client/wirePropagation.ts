/** Following masks through a video, spelled as the server spells it. */
import type { Operation, Prompt, Rle } from './wire.ts';
import type { FrameRange } from './wireLayers.ts';

/** It replaces the object's earlier prompt on the same frame. The server remembers those on other frames. */
export interface FramePrompt extends Prompt {
  frame: number;
  rle?: Rle;
}

export interface PromptedObject {
  label: string;
  /** Corrects this track of `layer`. Without it, a new track starts. */
  track?: number;
  prompts: FramePrompt[];
}

export interface TrackPrompts {
  track: number;
  prompts: FramePrompt[];
}

export type Quality = 'draft' | 'full';

export interface PropagationSettings extends Partial<FrameRange> {
  /** By default, draft on a CPU and full on a GPU. */
  quality?: Quality;
}

export interface PropagateRequest extends PropagationSettings {
  media: string;
  objects: PromptedObject[];
  /** Without it, a new layer is made. */
  layer?: string;
}

export interface PropagateDone {
  job: string;
  layer: string;
  /** One for each object, in their order. */
  tracks: number[];
}

export interface PropagationOperations {
  propagate: Operation<PropagateRequest, PropagateDone>;
}
