import type { Annotation } from '../../client/index.ts';

/** The track that an annotation is only for. */
export interface Tie {
  track: number;
  layer?: string;
}

/** What the form holds, besides the range. */
export interface AnnotationDraft extends Pick<Annotation, 'kind' | 'label'> {
  note: string;
  /** It does not follow the selection, which a reload clears. */
  tie?: Tie;
  /** As it was when the form took it up. Absent for a new one. */
  edited?: Annotation;
}

export function draftOf(edited?: Annotation): AnnotationDraft {
  const { kind = 'event', label = '', note = '', track, layer } = edited ?? {};
  return { kind, label, note, tie: track === undefined ? undefined : { track, layer }, edited };
}

export function hasChanges(draft: AnnotationDraft): boolean {
  const fieldsOf = ({ kind, label, note, tie }: AnnotationDraft) => JSON.stringify([kind, label, note, tie]);
  return fieldsOf(draft) !== fieldsOf(draftOf(draft.edited));
}
