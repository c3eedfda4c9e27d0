import type { Outcome } from '../ui/Toast.tsx';

export type Direction = 'undo' | 'redo';

const PARTICIPLES: Record<Direction, string> = { undo: 'Undone', redo: 'Redone' };

/** Says what was undone or redone. */
export function travelled(direction: Direction, description = 'The last edit'): Outcome {
  return { tone: 'info', text: `${PARTICIPLES[direction]}: ${description}` };
}
