import type { Signal } from '@preact/signals';
import type { Annotation } from '../../client/index.ts';
import type { Playhead } from '../../state/player/playhead.ts';
import { trackTitle } from '../../state/review/layerView.ts';
import type { Review } from '../../state/review/review.ts';
import { http } from '../../state/server/server.ts';
import { Failure } from '../../ui/Callout.tsx';
import { Field, submitting } from '../../ui/Field.tsx';
import { RangeFields } from '../../ui/RangeFields.tsx';
import { useAction } from '../../ui/useAction.ts';
import { type AnnotationDraft, draftOf, type Tie } from './annotationDraft.ts';
import { KINDS } from './kinds.ts';

interface Props {
  review: Review;
  playhead: Playhead;
  draft: Signal<AnnotationDraft>;
  onFinish: () => void;
}

/** The track that the annotation may be tied to: its own, or else the selected one. */
function subjectOf(review: Review, own?: Tie): { title: string; tie: Tie } | undefined {
  const view = review.view.value;
  if (own) {
    const known = own.layer === view?.id ? view?.tracksByNumber.value.get(own.track) : undefined;
    return { title: known ? trackTitle(known) : `track ${own.track}`, tie: own };
  }
  const selected = view?.selected.value;
  return selected && { title: trackTitle(selected), tie: { track: selected.track, layer: view.id } };
}

/** The range is the review's marks, so the I and O keys fill it in and the timeline shows it. */
export function AnnotationForm({ review, playhead, draft, onFinish }: Props) {
  const { kind, label, note, tie } = draft.value;
  const change = (changed: Partial<AnnotationDraft>) => (draft.value = { ...draft.value, ...changed });
  // If it has been deleted meanwhile, what was typed can still be added as a new one.
  const isGone = review.annotations.data.value?.every(({ id }) => id !== draft.value.edited?.id);
  const edited = isGone ? undefined : draft.value.edited;
  const { busy, failure, run } = useAction();
  const [marks, frame] = [review.marks.value, playhead.wantedFrame.value];
  const range = {
    first: marks.first ?? Math.min(edited?.first ?? frame, marks.last ?? Infinity),
    last: marks.last ?? Math.max(edited?.last ?? frame, marks.first ?? 0),
  };
  const subject = subjectOf(review, tie ?? draftOf(edited).tie);
  const save = async () => {
    const fields = { kind, label: label.trim(), note: note.trim() || undefined, ...range, ...tie };
    await http.saveAnnotation(review.mediaId, fields, edited?.id);
    onFinish();
  };
  return (
    <form class="stack" onSubmit={submitting(() => run(save))}>
      <div class="row">
        <Field label="Kind">
          <select value={kind} onChange={(event) => change({ kind: event.currentTarget.value as Annotation['kind'] })}>
            {Object.entries(KINDS).map(([value, { name }]) => (
              <option key={value} value={value}>
                {name}
              </option>
            ))}
          </select>
        </Field>
        <Field label="Annotation label">
          <input required value={label} onInput={(event) => change({ label: event.currentTarget.value })} />
        </Field>
      </div>
      {kind === 'exclude' && <small class="muted">Exports leave this range out.</small>}
      <RangeFields
        times={playhead.times}
        range={marks}
        fallback={range}
        onInput={(typed) => (review.marks.value = typed)}
      />
      <div class="row">
        <button type="button" class="grow" onClick={() => review.mark('first', frame)}>
          Start here <kbd aria-hidden="true">I</kbd>
        </button>
        <button type="button" class="grow" onClick={() => review.mark('last', frame)}>
          End here <kbd aria-hidden="true">O</kbd>
        </button>
      </div>
      <Field label="Note">
        <input value={note} placeholder="Optional" onInput={(event) => change({ note: event.currentTarget.value })} />
      </Field>
      {subject && (
        <label class="row">
          <input
            type="checkbox"
            checked={tie !== undefined}
            onChange={() => change({ tie: tie ? undefined : subject.tie })}
          />
          <span class="ellipsis">Only for {subject.title}</span>
        </label>
      )}
      <Failure message={failure} />
      <div class="row">
        <button class="primary grow" disabled={busy}>
          {edited ? 'Save annotation' : 'Add annotation'}
        </button>
        <button type="button" onClick={onFinish}>
          {edited ? 'Cancel' : 'Reset'}
        </button>
      </div>
    </form>
  );
}
