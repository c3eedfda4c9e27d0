import type { TrackPrompts } from '../../client/index.ts';
import { type LayerView, trackTitle } from '../../state/review/layerView.ts';
import type { Workspace } from '../../state/workspace/workspace.ts';
import type { Action } from '../../ui/useAction.ts';
import { ObjectRow } from './ObjectRow.tsx';

type Props = Workspace & { view: LayerView; action: Action };

/** With a clicked mask, it corrects the track. Without, it starts a mask from the track's box, to click on. */
function FixButton({ view, action, segmenter, propagator, playhead, track: number }: Props & { track: number }) {
  const track = view.tracksByNumber.value.get(number);
  const [frame, mask] = [playhead.restingFrame.value, segmenter.settledMask.value];
  if (!track || frame === null) return null;
  if (segmenter.visible.value) {
    const correct = () =>
      mask && action.run(() => propagator.correct(track, { frame, rle: mask.rle }).then(() => segmenter.clear()));
    return (
      <button
        type="button"
        title="Track it again from the clicked mask"
        disabled={!mask || action.busy}
        onClick={correct}
      >
        Correct
      </button>
    );
  }
  const box = view.result.value?.objects.find((object) => object.track === number)?.box;
  if (!box) return <small class="muted">Not on this frame</small>;
  return (
    <button type="button" title="Start a mask from its box" onClick={() => segmenter.amend({ box })}>
      Refine
    </button>
  );
}

export function TrackedRows(props: Props) {
  const { view, playhead } = props;
  const row = ({ track: number, prompts }: TrackPrompts) => {
    const track = view.tracksByNumber.value.get(number);
    // A track is listed from its first result on. Missing with no job to come, it was deleted.
    if (!track && !view.jobId.value) return null;
    return (
      <ObjectRow
        key={number}
        title={track ? trackTitle(track) : `Object ${number}`}
        colour={view.colourOf({ track: number, label: '' })}
        promptedFrames={prompts.map(({ frame }) => frame).sort((a, b) => a - b)}
        playhead={playhead}
      >
        <FixButton {...props} track={number} />
      </ObjectRow>
    );
  };
  return <>{view.prompts.data.value?.map(row)}</>;
}
