import type { Track } from '../../client/index.ts';
import { type LayerView, trackTitle } from '../../state/review/layerView.ts';
import { http, isViewOnly } from '../../state/server/server.ts';
import { formatRange } from '../../ui/format.ts';
import { Swatch } from '../../ui/Swatch.tsx';
import { useVisibleRows } from '../../ui/useVisibleRows.ts';

const ROW_HEIGHT_PX = 52;

function TrackRow({ track, row, view }: { track: Track; row: number; view: LayerView }) {
  const title = trackTitle(track);
  const isSelected = view.selection.value.includes(track);
  // A track that is still growing would otherwise ask for a new picture every few seconds.
  const version = [track.first, ...(view.jobId.value ? [] : [track.last, track.frames])].join('-');
  return (
    <li
      class={`track-row row ${isSelected ? 'selected' : ''}`}
      style={{ top: row * ROW_HEIGHT_PX, height: ROW_HEIGHT_PX }}
      aria-posinset={row + 1}
      aria-setsize={view.shownTracks.value.length}
    >
      <button type="button" class="list-button" onClick={() => view.reveal(track)}>
        <img src={http.urls.trackThumbnail(view.id, track.track, version)} alt="" loading="lazy" />
        <span class="list-text">
          <span class="row">
            <Swatch colour={view.colourOf(track)} />
            <strong class="ellipsis">{title}</strong>
          </span>
          <small class="muted ellipsis numeric">
            {[track.name && track.label, formatRange(view.playhead.times, track), track.score.toFixed(2)]
              .filter(Boolean)
              .join(' · ')}
          </small>
        </span>
      </button>
      {!isViewOnly.value && (
        <label class="tick">
          <input
            type="checkbox"
            aria-label={`Select ${title}`}
            checked={isSelected}
            onChange={() => view.toggleSelected(track.track)}
          />
        </label>
      )}
    </li>
  );
}

export function TrackList({ view }: { view: LayerView }) {
  const tracks = view.shownTracks.value;
  const { scroller, start, end } = useVisibleRows(ROW_HEIGHT_PX, view.selectedRow.value);
  return (
    <div class="track-list">
      <div class="filling" {...scroller}>
        <ul aria-label="Tracks" style={{ height: tracks.length * ROW_HEIGHT_PX }}>
          {tracks.slice(start, end).map((track, offset) => (
            <TrackRow key={track.track} track={track} row={start + offset} view={view} />
          ))}
        </ul>
        {tracks.length === 0 && view.tracks.data.value && (
          <p class="centred muted">
            {view.tracks.data.value.length > 0 ? 'No track passes the filters.' : 'No tracks yet.'}
          </p>
        )}
      </div>
    </div>
  );
}
