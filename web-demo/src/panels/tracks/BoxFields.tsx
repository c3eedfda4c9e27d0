import type { Box, TrackedObject } from '../../client/index.ts';
import type { LayerView } from '../../state/review/layerView.ts';
import type { Review } from '../../state/review/review.ts';
import { CommitField } from '../../ui/CommitField.tsx';
import { IconButton } from '../../ui/Icon.tsx';

const SIDES = ['Left', 'Top', 'Right', 'Bottom'];
const SOURCES: Record<TrackedObject['source'], string> = {
  model: 'detected',
  interpolated: 'interpolated',
  human: 'edited',
};

/** The selected track's box on this frame, for the keyboard and for exact values. */
export function BoxFields({ review, view }: { review: Review; view: LayerView }) {
  const object = view.selectedObject.value;
  const isFixed = !object || view.playhead.restingFrame.value === null;
  const move = async (side: number, text: string) => {
    if (object && text && Number.isFinite(Number(text))) {
      await review.moveSelectedObject(object.box.with(side, Number(text)) as Box);
    }
  };
  return (
    <details>
      <summary>{object ? `On this frame: ${SOURCES[object.source]}` : 'Not on this frame'}</summary>
      <div class="box-fields row bottom">
        {SIDES.map((name, side) => (
          <CommitField
            key={name}
            label={name}
            inputMode="decimal"
            disabled={isFixed || Boolean(object.rle)}
            value={object?.box[side]?.toFixed(0) ?? ''}
            onCommit={(text) => move(side, text)}
          />
        ))}
        <IconButton
          icon="trash"
          label="Remove from this frame"
          disabled={isFixed}
          onClick={() => review.deleteSelectedObject()}
        />
      </div>
    </details>
  );
}
