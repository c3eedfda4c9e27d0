import { useComputed, useSignalEffect } from '@preact/signals';
import { FrameAxis } from '../../state/player/frameAxis.ts';
import type { Workspace } from '../../state/workspace/workspace.ts';
import { IconButton } from '../../ui/Icon.tsx';
import { paintCounts } from './paintCounts.ts';
import { LANE_HEIGHT_PX, paintAnnotations, paintRuler } from './paintLanes.ts';
import { Strip } from './Strip.tsx';
import './timeline.css';
import { TrackLanes } from './TrackLanes.tsx';

/** The playhead and the marked range. They lie over the lanes, so that playing repaints none. */
function Cursors({ playhead, review, zoom }: Workspace) {
  const inPercent = new FrameAxis(zoom.range.value, 100);
  const { first, last } = review.marks.value;
  const frame = playhead.wantedFrame.value;
  const isMarked = first !== undefined || last !== undefined;
  const [left, right] = [
    inPercent.xOf(first ?? Math.min(frame, last ?? 0)),
    inPercent.xOf((last ?? Math.max(frame, first ?? 0)) + 1),
  ];
  return (
    <div class="cursors">
      {isMarked && <div class="marked-range" style={{ left: `${left}%`, width: `${right - left}%` }} />}
      <div class="needle" style={{ left: `${inPercent.xOf(frame + 0.5)}%` }} />
    </div>
  );
}

export function Lanes(workspace: Workspace) {
  const { playhead, review, zoom } = workspace;
  useSignalEffect(() => zoom.reveal(playhead.wantedFrame.value));
  const view = review.view.value;
  const shownCounts = useComputed(() => {
    const view = review.view.value;
    const counts = view?.counts.data.value;
    if (!view || !counts) return undefined;
    const labels = Object.entries(counts.labels).filter(([label]) => !view.hiddenLabels.value.includes(label));
    return { ...counts, labels: Object.fromEntries(labels) };
  });
  return (
    <div class="lanes" role="group" aria-label="Timeline" style={{ '--lane': `${LANE_HEIGHT_PX}px` }}>
      <div class="fixed-lanes">
        <div class="lane ruler">
          <div class="zoom-buttons row">
            <IconButton
              repeats
              icon="minus"
              label="Zoom out"
              disabled={!zoom.canZoomOut.value}
              onClick={() => zoom.out()}
            />
            <IconButton
              repeats
              icon="plus"
              label="Zoom in"
              disabled={!zoom.canZoomIn.value}
              onClick={() => zoom.in()}
            />
          </div>
          <Strip {...workspace} paint={(context, axis) => paintRuler(context, playhead.times, axis)} />
        </div>
        <div class="lane">
          <span class="lane-name">Annotations</span>
          <Strip
            {...workspace}
            paint={(context, axis) => paintAnnotations(context, review.annotations.data.value ?? [], axis)}
          />
        </div>
        {view && (
          <div class="lane counts">
            <span class="lane-name">Count</span>
            <Strip
              {...workspace}
              paint={(context, axis, { height }) =>
                shownCounts.value && paintCounts(context, shownCounts.value, axis, height)
              }
            />
          </div>
        )}
      </div>
      {view && <TrackLanes key={view.id} view={view} zoom={zoom} />}
      <div class="cursor-frame">
        <Cursors {...workspace} />
      </div>
    </div>
  );
}
