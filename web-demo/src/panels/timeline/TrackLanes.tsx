import { useComputed } from '@preact/signals';
import type { Zoom } from '../../state/player/zoom.ts';
import { type LayerView, trackTitle } from '../../state/review/layerView.ts';
import { useVisibleRows } from '../../ui/useVisibleRows.ts';
import { LANE_HEIGHT_PX, paintTrack } from './paintLanes.ts';
import { Strip } from './Strip.tsx';

/** A lane for each track within the zoomed range. Only those scrolled into view exist, on one canvas. */
export function TrackLanes({ view, zoom }: { view: LayerView; zoom: Zoom }) {
  const tracks = useComputed(() => {
    const { first, last } = zoom.range.value;
    return view.shownTracks.value.filter((track) => track.first <= last && track.last >= first);
  }).value;
  const selected = view.selected.value;
  const { scroller, start, end } = useVisibleRows(LANE_HEIGHT_PX, selected ? tracks.indexOf(selected) : -1);
  const inView = tracks.slice(start, end);
  return (
    // The track list offers the same to the keyboard and to screen readers.
    <div class="track-lanes" aria-hidden="true" tabIndex={-1} {...scroller}>
      <div
        style={{ height: tracks.length * LANE_HEIGHT_PX, paddingTop: Math.min(start, tracks.length) * LANE_HEIGHT_PX }}
      >
        <div class="lane">
          <div>
            {inView.map((track) => (
              <div
                key={track.track}
                class={`lane-name ellipsis ${view.selection.value.includes(track) ? 'selected' : ''}`}
                onClick={() => view.reveal(track)}
              >
                {trackTitle(track)}
              </div>
            ))}
          </div>
          <Strip
            playhead={view.playhead}
            zoom={zoom}
            paint={(context, axis) =>
              inView.forEach((track, row) =>
                paintTrack(context, track, view.colourOf(track), axis, row * LANE_HEIGHT_PX),
              )
            }
            onPress={(yPx) => view.select(inView[Math.floor(yPx / LANE_HEIGHT_PX)]?.track)}
          />
        </div>
      </div>
    </div>
  );
}
