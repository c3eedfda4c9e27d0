import type { Track } from '../../client/index.ts';
import { type LayerView, trackTitle } from '../../state/review/layerView.ts';
import type { Review } from '../../state/review/review.ts';
import { CommitField } from '../../ui/CommitField.tsx';
import { LABEL_SUGGESTIONS } from '../review/LabelSuggestions.tsx';
import { BoxFields } from './BoxFields.tsx';
import { MergeButton } from './MergeButton.tsx';

interface Props {
  review: Review;
  view: LayerView;
  selected: Track;
}

function SplitButton({ review, view, selected: { track, first, last } }: Props) {
  const frame = view.playhead.restingFrame.value ?? first;
  const split = async () => {
    const done = await review.edit('track.split', { track, frame });
    if (done) view.select(done.track);
  };
  return (
    <button
      type="button"
      class="grow"
      title="This frame and the later ones become a new track"
      disabled={frame <= first || frame > last}
      onClick={() => void split()}
    >
      Split here
    </button>
  );
}

function OneTrack(props: Props) {
  const { review, view, selected } = props;
  const { track, name, label } = selected;
  return (
    <>
      <div class="row">
        <CommitField
          label="Track name"
          value={name ?? ''}
          placeholder={trackTitle({ track, label })}
          onCommit={(name) => review.edit('track.update', { track, name })}
        />
        <CommitField
          label="Track label"
          value={label}
          list={LABEL_SUGGESTIONS}
          onCommit={(label) => review.edit('track.update', { track, label })}
        />
      </div>
      <div class="row">
        <SplitButton {...props} />
        <button type="button" class="grow" onClick={() => void review.edit('track.delete', { track })}>
          Delete track
        </button>
      </div>
      <BoxFields review={review} view={view} />
    </>
  );
}

export function TrackEditor(props: Props) {
  return (
    <section class="stack" aria-label="Selection">
      {props.view.selection.value.length > 1 ? (
        <MergeButton review={props.review} tracks={props.view.selection.value} into={props.selected} />
      ) : (
        <OneTrack key={props.selected.track} {...props} />
      )}
    </section>
  );
}
