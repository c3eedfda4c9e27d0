import { signal } from '@preact/signals';
import type { Box, FramePrompt, Rle } from '../../client/index.ts';

export interface StagedPrompt {
  prompt: FramePrompt;
  /** How it is drawn until it is tracked. */
  look: { box: Box; rle?: Rle };
}

export interface StagedObject {
  label: string;
  /** In frame order, and one a frame. */
  prompts: StagedPrompt[];
}

/** Objects that wait for the Track button, so that one pass over the video serves them all. */
export class StagedObjects {
  constructor(readonly all = signal<readonly StagedObject[]>([])) {}

  add(label: string, prompt: StagedPrompt): void {
    this.all.value = [...this.all.value, { label, prompts: [prompt] }];
  }

  setPrompt(object: StagedObject, added: StagedPrompt): void {
    const others = object.prompts.filter(({ prompt }) => prompt.frame !== added.prompt.frame);
    const prompts = [...others, added].sort((a, b) => a.prompt.frame - b.prompt.frame);
    this.replace(object, prompts);
  }

  /** The object that was added last among those with a prompt on the frame. */
  lastOn(frame: number | null): StagedObject | undefined {
    return this.all.value.findLast(({ prompts }) => prompts.some(({ prompt }) => prompt.frame === frame));
  }

  /** An object goes with its last prompt. */
  removePrompt(object: StagedObject, frame: number | null): void {
    const prompts = object.prompts.filter(({ prompt }) => prompt.frame !== frame);
    if (prompts.length === 0) this.remove(object);
    else this.replace(object, prompts);
  }

  remove(...objects: readonly StagedObject[]): void {
    this.all.value = this.all.value.filter((object) => !objects.includes(object));
  }

  private replace(object: StagedObject, prompts: StagedPrompt[]): void {
    this.all.value = this.all.value.map((other) => (other === object ? { ...object, prompts } : other));
  }
}
