import { useState } from 'preact/hooks';
import type { Track } from '../../client/index.ts';
import { trackTitle } from '../../state/review/layerView.ts';
import type { Review } from '../../state/review/review.ts';
import { Confirm } from '../../ui/Confirm.tsx';
import { formatCount } from '../../ui/format.ts';
import { countSharedFrames } from './sharedFrames.ts';

const WHICH_STAYS = 'A track has one box on a frame. A drawn box stays, or else the one with the highest score.';

export function MergeButton({ review, tracks, into }: { review: Review; tracks: Track[]; into: Track }) {
  const [confirming, setConfirming] = useState(false);
  const sharedFrames = countSharedFrames(tracks);
  const merge = async () => {
    const done = await review.edit('track.merge', { tracks: tracks.map(({ track }) => track), into: into.track });
    if (!done?.dropped) return;
    const text = `Merged, and dropped ${formatCount(done.dropped, 'box', 'boxes')}. Undo reverses it.`;
    review.outcome.value = { tone: 'info', text };
  };
  return (
    <>
      <button type="button" class="primary" onClick={() => (sharedFrames > 0 ? setConfirming(true) : void merge())}>
        <span class="ellipsis">{`Merge ${formatCount(tracks.length, 'track')} into ${trackTitle(into)}`}</span>
      </button>
      {confirming && (
        <Confirm
          question={`Merge tracks that share ${formatCount(sharedFrames, 'frame')}?`}
          consequence={`${WHICH_STAYS} The others are dropped.`}
          action="Merge anyway"
          onConfirm={merge}
          onClose={() => setConfirming(false)}
        />
      )}
    </>
  );
}
