import { signal } from '@preact/signals';
import type { Keep } from '../app/kept.ts';
import { socket } from '../app/server.ts';
import type { FramePrompt, PromptedObject, Quality, Track } from '../client/index.ts';
import type { Review } from '../review/review.ts';
import { objectColour } from '../ui/labelColour.ts';
import { type StagedObject, StagedObjects } from './stagedObjects.ts';

/** Starts and corrects the tracking of masks, over the marked range or else the whole video. */
export class Propagator {
  readonly staged: StagedObjects;
  /** Undefined leaves the choice to the server. */
  readonly quality = signal<Quality | undefined>(undefined);

  constructor(
    private readonly review: Review,
    keepDraft: Keep,
  ) {
    this.staged = new StagedObjects(keepDraft<readonly StagedObject[]>('objects', []));
  }

  /** The colour that a staged object will keep once it is tracked. */
  stagedColour(index: number): string {
    return objectColour(this.promptedTrackCount + index);
  }

  async trackStaged(): Promise<void> {
    const staged = this.staged.all.value;
    await this.propagate(staged.map(({ label, prompts }) => ({ label, prompts: prompts.map(({ prompt }) => prompt) })));
    this.staged.remove(...staged);
  }

  async correct({ track, label }: Track, prompt: FramePrompt): Promise<void> {
    await this.propagate([{ track, label, prompts: [prompt] }]);
  }

  private get promptedTrackCount(): number {
    return this.review.view.value?.prompts.data.value?.length ?? 0;
  }

  private async propagate(objects: PromptedObject[]): Promise<void> {
    const { review } = this;
    const { layer } = await socket.request('propagate', {
      media: review.mediaId,
      objects,
      // Tracked masks share a layer, and stay out of one that holds detections.
      layer: this.promptedTrackCount > 0 ? review.view.value?.id : undefined,
      quality: this.quality.value,
      ...review.marks.value,
    });
    await review.showLayer(layer);
    await review.view.value?.prompts.refresh();
  }
}
