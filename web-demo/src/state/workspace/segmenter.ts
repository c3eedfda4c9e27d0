import { computed, effect, type ReadonlySignal, type Signal, signal, untracked } from '@preact/signals';
import type { Mask, Prompt, PromptPoint, SuggestTimings } from '../../client/index.ts';
import { messageOf } from '../../ui/format.ts';
import type { Keep } from '../browser/kept.ts';
import { socket } from '../server/server.ts';

export interface Selection {
  frame: number;
  prompt: Prompt;
  /** The prompts that led to it, oldest first. */
  earlier: Prompt[];
  /** Best first. While `pending`, they may still answer the prompt before. */
  candidates: Mask[];
  chosenRank: number;
  pending: boolean;
  /** From the click to each stage's first mask. */
  latencyMs: Partial<Record<Mask['stage'], number>>;
  serverTimings?: SuggestTimings;
  failure?: string;
}

/** The object that the user is cutting out. It belongs to one frame, and is hidden on all others. */
export class Segmenter {
  /** What a plain click adds: touch screens have no Alt key. */
  readonly clickLabel = signal<PromptPoint['label']>(1);
  /** On whichever frame. */
  readonly selection: Signal<Selection | undefined>;
  private request: AbortController | undefined;

  readonly visible = computed(() => {
    const selection = this.selection.value;
    return selection?.frame === this.restingFrame.value ? selection : undefined;
  });
  readonly chosenMask = computed(() => this.visible.value?.candidates[this.visible.value.chosenRank]);
  /** The chosen mask, once it answers the whole prompt. */
  readonly settledMask = computed(() => (this.visible.value?.pending ? undefined : this.chosenMask.value));

  constructor(
    private readonly mediaId: string,
    private readonly restingFrame: ReadonlySignal<number | null>,
    keep: Keep,
  ) {
    this.selection = keep<Selection | undefined>('mask', undefined);
  }

  /** Asks for the masks of a prompt that awaits them, also one kept from earlier, until the returned function is called. */
  start(): () => void {
    const stop = effect(() => {
      const selection = this.visible.value;
      if (selection?.pending && !this.request) untracked(() => void this.suggest(selection.frame, selection.prompt));
    });
    return () => {
      stop();
      this.abort();
    };
  }

  get prompt(): Prompt {
    return this.visible.value?.prompt ?? {};
  }

  addPoint(point: PromptPoint): void {
    this.amend({ points: [...(this.prompt.points ?? []), point] });
  }

  removePoint(point: PromptPoint): void {
    this.amend({ points: this.prompt.points?.filter((other) => other !== point) });
  }

  choose(chosenRank: number): void {
    if (this.visible.value?.candidates[chosenRank]) this.update({ chosenRank });
  }

  clear(): void {
    this.restore(undefined);
  }

  restore(selection: Selection | undefined): void {
    this.abort();
    this.selection.value = selection;
  }

  /** Changes the resting frame's prompt. With no change, it asks again. */
  amend(change?: Prompt): void {
    const { prompt, earlier = [] } = this.visible.value ?? {};
    this.setPrompt({ ...prompt, ...change }, prompt && change ? [...earlier, prompt] : earlier);
  }

  /** Takes back the last point or box. */
  stepBack(): void {
    const { earlier = [] } = this.visible.value ?? {};
    this.setPrompt(earlier.at(-1) ?? {}, earlier.slice(0, -1));
  }

  private setPrompt(prompt: Prompt, earlier: Prompt[]): void {
    const frame = this.restingFrame.value;
    if (frame === null) return;
    if (!prompt.points?.length && !prompt.box) return this.clear();
    // The previous masks stay until new ones come, so that refining does not flicker.
    const { candidates = [], chosenRank = 0 } = this.visible.value ?? {};
    this.restore({ frame, prompt, earlier, candidates, chosenRank, pending: true, latencyMs: {} });
  }

  private abort(): void {
    this.request?.abort();
    this.request = undefined;
  }

  private async suggest(frame: number, prompt: Prompt): Promise<void> {
    const { signal } = (this.request = new AbortController());
    const startedAtMs = performance.now();
    const received: Record<Mask['stage'], Mask[]> = { draft: [], final: [] };
    const latencyMs: Selection['latencyMs'] = {};
    const onEvent = (mask: Mask) => {
      latencyMs[mask.stage] ??= performance.now() - startedAtMs;
      const candidates = (received[mask.stage] = [...received[mask.stage], mask].sort((a, b) => a.rank - b.rank));
      this.update({ candidates, latencyMs: { ...latencyMs }, ...(candidates.length === 1 && { chosenRank: 0 }) });
    };
    try {
      const fields = { media: this.mediaId, frame, ...prompt, candidates: 3 as const };
      const serverTimings = await socket.request('suggest', fields, { onEvent, signal });
      if (!signal.aborted) this.update({ pending: false, candidates: received.final, serverTimings });
    } catch (error) {
      if (!signal.aborted) this.update({ pending: false, candidates: [], failure: messageOf(error) });
    }
  }

  private update(change: Partial<Selection>): void {
    if (this.selection.value) this.selection.value = { ...this.selection.value, ...change };
  }
}
