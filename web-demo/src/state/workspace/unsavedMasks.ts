import { batch, computed, signal } from '@preact/signals';
import type { Playhead } from '../player/playhead.ts';
import type { Segmenter, Selection } from './segmenter.ts';
import type { SidePanel } from './sidePanel.ts';
import type { StagedObject, StagedObjects } from './stagedObjects.ts';

/** What Undo or Redo would do. */
interface Step {
  description: string;
  take: () => void;
}

interface State {
  selection: Selection | undefined;
  staged: readonly StagedObject[];
}

interface Change {
  description: string;
  frame: number | null;
  before: State;
  after: State;
}

/** The clicked mask and the objects that await tracking, which keys reach before anything that is stored. */
export class UnsavedMasks {
  /** What Undo can bring back. */
  private readonly dropped = signal<readonly Change[]>([]);
  /** What Redo can bring back. */
  private readonly undone = signal<readonly Change[]>([]);

  readonly shownMask = computed(() =>
    this.sidePanel.showsClickedMask.value ? this.segmenter.visible.value : undefined,
  );
  private readonly shownObject = computed(() =>
    this.sidePanel.showsStagedObjects.value ? this.staged.lastOn(this.frame) : undefined,
  );
  readonly areShown = computed(() => Boolean(this.shownMask.value ?? this.shownObject.value));

  constructor(
    private readonly playhead: Playhead,
    private readonly sidePanel: SidePanel,
    private readonly segmenter: Segmenter,
    private readonly staged: StagedObjects,
  ) {}

  get undoStep(): Step | undefined {
    const restoring = this.reversal(this.dropped);
    const [mask, object] = [this.shownMask.value, this.shownObject.value];
    if (restoring) return restoring;
    if (mask) {
      const description = mask.earlier.length > 0 ? 'Refine the mask' : 'Start a mask';
      return { description, take: () => this.record(this.undone, description, () => this.segmenter.stepBack()) };
    }
    if (!object) return undefined;
    const description = `Add ${object.label}`;
    const remove = () => this.staged.removePrompt(object, this.frame);
    return { description, take: () => this.record(this.undone, description, remove) };
  }

  get redoStep(): Step | undefined {
    return this.reversal(this.undone);
  }

  dropMask(): void {
    if (this.shownMask.value) this.record(this.dropped, 'Clear the mask', () => this.segmenter.clear());
  }

  dropObject(object: StagedObject): void {
    this.record(this.dropped, `Remove ${object.label}`, () => this.staged.remove(object));
  }

  /** Drops the topmost one on screen. */
  dropShown(): void {
    const object = this.shownObject.value;
    if (this.shownMask.value) this.dropMask();
    else if (object)
      this.record(this.dropped, `Remove ${object.label}`, () => this.staged.removePrompt(object, this.frame));
  }

  forgetSteps(): void {
    this.dropped.value = this.undone.value = [];
  }

  private get frame(): number | null {
    return this.playhead.restingFrame.value;
  }

  private get state(): State {
    return { selection: this.segmenter.selection.value, staged: this.staged.all.value };
  }

  private record(changes: typeof this.dropped, description: string, change: () => void): void {
    const before = this.state;
    change();
    changes.value = [...changes.value, { description, frame: this.frame, before, after: this.state }];
  }

  /** Reverses the last of the changes, if it was made here and nothing has happened since. */
  private reversal(changes: typeof this.dropped): Step | undefined {
    const last = changes.value.at(-1);
    if (!last || last.frame !== this.frame || !this.sidePanel.showsClickedMask.value) return undefined;
    const { description, before, after } = last;
    const { selection, staged } = this.state;
    if (selection?.prompt !== after.selection?.prompt || staged !== after.staged) return undefined;
    const take = () =>
      batch(() => {
        changes.value = changes.value.slice(0, -1);
        this.segmenter.restore(before.selection);
        this.staged.all.value = before.staged;
      });
    return { description, take };
  }
}
