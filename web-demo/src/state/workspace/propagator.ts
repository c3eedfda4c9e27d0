import { signal } from '@preact/signals';
import type { FramePrompt, FrameRange, PromptedObject, Quality, Track } from '../../client/index.ts';
import { objectColour } from '../../ui/labelColour.ts';
import type { Keep } from '../browser/kept.ts';
import type { Review } from '../review/review.ts';
import { socket } from '../server/server.ts';
import { type StagedObject, StagedObjects } from './stagedObjects.ts';

/** Starts and corrects the tracking of masks. */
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

  /** Over the marked range, or else the whole video. */
  async trackStaged(): Promise<void> {
    const staged = this.staged.all.value;
    const objects = staged.map(({ label, prompts }) => ({ label, prompts: prompts.map(({ prompt }) => prompt) }));
    await this.propagate(objects, this.review.marks.value);
    this.staged.remove(...staged);
  }

  /** It sends no range, so the server keeps to the one that the track was followed over. */
  async correct({ track, label }: Track, prompt: FramePrompt): Promise<void> {
    await this.propagate([{ track, label, prompts: [prompt] }]);
  }

  private get promptedTrackCount(): number {
    return this.review.view.value?.prompts.data.value?.length ?? 0;
  }

  private async propagate(objects: PromptedObject[], range?: Partial<FrameRange>): Promise<void> {
    const { review } = this;
    const { layer } = await socket.request('propagate', {
      media: review.mediaId,
      objects,
      // Tracked masks share a layer, and stay out of one that holds detections.
      layer: this.promptedTrackCount > 0 ? review.view.value?.id : undefined,
      quality: this.quality.value,
      ...range,
    });
    await review.showLayer(layer);
    await review.view.value?.prompts.refresh();
  }
}
