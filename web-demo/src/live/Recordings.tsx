import { viewerHref } from '../app/route.ts';
import { findMedia } from '../library/library.ts';
import { formatDuration } from '../ui/format.ts';
import type { Feed } from './feed.ts';

export function Recordings({ feed, isRecording }: { feed: Feed; isRecording: boolean }) {
  const segments = feed.recordings.value.flatMap(({ media: id, layer }) => {
    const media = findMedia(id);
    return media ? [{ media, layer }] : [];
  });
  if (segments.length === 0 && !isRecording) return null;
  return (
    <section class="recordings stack" aria-label="Recordings">
      <h2>Recordings</h2>
      {isRecording && <small class="muted">Each segment joins the library, with its results, when it ends.</small>}
      <ul hidden={segments.length === 0}>
        {segments.map(({ media, layer }) => (
          <li key={media.id} class="row">
            <a class="grow ellipsis" href={viewerHref(media.id, layer)}>
              {media.name}
            </a>
            <span class="muted numeric">{formatDuration(media.duration)}</span>
          </li>
        ))}
      </ul>
    </section>
  );
}
