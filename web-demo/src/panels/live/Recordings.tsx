import { viewerHref } from '../../state/browser/route.ts';
import { library } from '../../state/library/library.ts';
import { formatDate, formatDuration } from '../../ui/format.ts';

/** The server names a segment after its source and its start. Unlike `recorded` events, names outlast a reload. */
const SEGMENT_NAME = /^(.+) (\d{4}-\d\d-\d\d) (\d\d)\.(\d\d)\.(\d\d) UTC\.mkv$/;

export function Recordings({ name, isRecording }: { name: string; isRecording: boolean }) {
  const segments = library.value.flatMap((media) => {
    const [, source, day, ...time] = SEGMENT_NAME.exec(media.name) ?? [];
    return source === name ? [{ media, startedAt: `${day}T${time.join(':')}Z` }] : [];
  });
  if (segments.length === 0 && !isRecording) return null;
  return (
    <section class="recordings stack" aria-label="Recordings">
      <h2>Recordings</h2>
      {isRecording && <small class="muted">Each segment joins the library, with its results, when it ends.</small>}
      <ul hidden={segments.length === 0}>
        {segments.map(({ media, startedAt }) => (
          <li key={media.id} class="row">
            <a class="grow ellipsis" href={viewerHref(media.id)}>
              {formatDate(startedAt)}
            </a>
            <span class="muted numeric">{formatDuration(media.duration)}</span>
          </li>
        ))}
      </ul>
    </section>
  );
}
