import type { Annotation } from '../client/index.ts';

/** What the form holds, besides the range. */
export interface AnnotationDraft extends Pick<Annotation, 'kind' | 'label'> {
  note: string;
  isForTrack: boolean;
  /** As it was when the form took it up. Absent for a new one. */
  edited?: Annotation;
}

export function draftOf(edited?: Annotation): AnnotationDraft {
  const { kind = 'event', label = '', note = '', track } = edited ?? {};
  return { kind, label, note, isForTrack: typeof track === 'number', edited };
}

export function hasChanges(draft: AnnotationDraft): boolean {
  const untouched = draftOf(draft.edited);
  return (['kind', 'label', 'note', 'isForTrack'] as const).some((field) => draft[field] !== untouched[field]);
}
