import { hasCode } from '../../client/index.ts';
import { asSentence, messageOf } from '../../ui/format.ts';
import type { Outcome } from '../../ui/Toast.tsx';

export type Direction = 'undo' | 'redo';

const PARTICIPLES: Record<Direction, string> = { undo: 'Undone', redo: 'Redone' };

/** Says what was undone or redone. */
export function travelled(direction: Direction, description = 'The last edit'): Outcome {
  return { tone: 'info', text: `${PARTICIPLES[direction]}: ${description}` };
}

export function refused(direction: Direction, error: unknown): Outcome {
  const reason = asSentence(messageOf(error));
  // A conflict's message names the step itself.
  return { tone: 'error', text: hasCode(error, 'conflict') ? reason : `Could not ${direction}. ${reason}` };
}
