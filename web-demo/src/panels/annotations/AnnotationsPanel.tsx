import { useState } from 'preact/hooks';
import type { Annotation } from '../../client/index.ts';
import { http, isViewOnly } from '../../state/server/server.ts';
import type { Workspace } from '../../state/workspace/workspace.ts';
import { Confirm } from '../../ui/Confirm.tsx';
import { formatRange } from '../../ui/format.ts';
import { IconButton } from '../../ui/Icon.tsx';
import { Swatch } from '../../ui/Swatch.tsx';
import { draftOf, hasChanges } from './annotationDraft.ts';
import { AnnotationForm } from './AnnotationForm.tsx';
import './annotations.css';
import { KINDS } from './kinds.ts';

function AnnotationRow({
  annotation,
  onEdit,
  playhead,
  review,
}: Workspace & { annotation: Annotation; onEdit: () => void }) {
  const { id, kind, label, note, track, stale } = annotation;
  const facts = [
    KINDS[kind].name,
    !stale && formatRange(playhead.times, annotation),
    typeof track === 'number' && `track ${track}`,
  ];
  const remove = () => void review.attempt(() => http.deleteAnnotation(review.mediaId, id));
  return (
    <li class="annotation-row row">
      <button type="button" class="list-button" disabled={stale} onClick={() => playhead.seek(annotation.first)}>
        <span class="list-text">
          <span class="row">
            <Swatch colour={KINDS[kind].colour} />
            <strong class="ellipsis">{label}</strong>
            {stale && <span class="tag stale">Stale</span>}
          </span>
          <small class="muted ellipsis numeric">{facts.filter(Boolean).join(' · ')}</small>
          {note && <small class="note">{note}</small>}
        </span>
      </button>
      {!isViewOnly.value && (
        <>
          <IconButton icon="edit" label={`Edit ${label}`} disabled={stale} onClick={onEdit} />
          <IconButton icon="trash" label={`Delete ${label}`} onClick={remove} />
        </>
      )}
    </li>
  );
}

export function AnnotationsPanel(workspace: Workspace) {
  const { review, playhead, keepDraft } = workspace;
  const draft = keepDraft('annotation', draftOf());
  const [wanted, setWanted] = useState<Annotation>();
  const open = (annotation?: Annotation) => {
    review.marks.value = annotation ? { first: annotation.first, last: annotation.last } : {};
    draft.value = draftOf(annotation);
  };
  const edit = (annotation: Annotation) => (hasChanges(draft.value) ? setWanted(annotation) : open(annotation));
  return (
    <>
      {!isViewOnly.value && (
        <section>
          <AnnotationForm review={review} playhead={playhead} draft={draft} onFinish={() => open()} />
        </section>
      )}
      {isViewOnly.value && review.annotations.data.value?.length === 0 && (
        <p class="centred muted">This item has no annotations.</p>
      )}
      <ul aria-label="Annotations">
        {review.annotations.data.value
          ?.toSorted((a, b) => a.first - b.first)
          .map((annotation) => (
            <AnnotationRow key={annotation.id} {...workspace} annotation={annotation} onEdit={() => edit(annotation)} />
          ))}
      </ul>
      {wanted && (
        <Confirm
          question="Discard what you typed?"
          consequence={`The form holds changes that are not saved. Editing ${wanted.label} replaces them.`}
          action="Discard"
          onConfirm={() => open(wanted)}
          onClose={() => setWanted(undefined)}
        />
      )}
    </>
  );
}
