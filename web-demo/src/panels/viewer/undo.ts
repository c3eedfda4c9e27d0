import { computed } from '@preact/signals';
import { type Direction, travelled } from '../../state/review/direction.ts';
import type { Workspace } from '../../state/workspace/workspace.ts';

interface NextStep {
  /** Absent if none is known. */
  description?: string;
  take: () => void;
}

/** What Undo or Redo would do now. While an unsaved mask is on screen, neither reaches a stored edit. */
export function nextStep({ unsaved, review }: Workspace, direction: Direction): NextStep | undefined {
  const step = direction === 'undo' ? unsaved.undoStep : unsaved.redoStep;
  if (step) {
    const take = () => {
      step.take();
      review.outcome.value = travelled(direction, step.description);
    };
    return { ...step, take };
  }
  if (unsaved.areShown.value) return undefined;
  // The history on screen can be a moment behind, so the server decides whether there is a step.
  return {
    description: review.history.data.value?.[direction] ?? undefined,
    take: () => void review.travel(direction),
  };
}

/** A stored edit comes after all unsaved steps so far, so Undo must reach it first. Gives a function that stops this. */
export function keepStepsInOrder({ unsaved, review }: Workspace): () => void {
  return computed(() => JSON.stringify(review.history.data.value)).subscribe(() => unsaved.forgetSteps());
}
