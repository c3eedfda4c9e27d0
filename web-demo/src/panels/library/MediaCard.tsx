import type { Media } from '../../client/index.ts';
import { viewerHref } from '../../state/browser/route.ts';
import { http, isViewOnly } from '../../state/server/server.ts';
import { formatBytes, formatDuration } from '../../ui/format.ts';
import { IconButton } from '../../ui/Icon.tsx';
import { MediaProblems } from './MediaProblems.tsx';

function caveatOf(media: Media): string | undefined {
  if (media.missing) return 'Source missing';
  if (media.warnings.length > 0) return 'Has warnings';
  if (media.kind === 'video' && !media.playable) return 'Playback not ready';
}

interface Props {
  media: Media;
  onAnalyze: () => void;
  onDelete: () => void;
}

export function MediaCard({ media, onAnalyze, onDelete }: Props) {
  const caveat = caveatOf(media);
  return (
    <li class="media-item">
      <div class="media-card">
        <a class="card-link" href={viewerHref(media.id)} title={media.name}>
          <span class="thumbnail">
            {!media.missing && <img src={http.urls.thumbnail(media)} alt="" loading="lazy" draggable={false} />}
            {caveat && <span class="badge caveat">{caveat}</span>}
            <span class="badge numeric">{media.kind === 'video' ? formatDuration(media.duration) : 'Photo'}</span>
          </span>
          <strong class="ellipsis">{media.name}</strong>
          <span class="muted ellipsis">{`${media.width} × ${media.height} · ${formatBytes(media.bytes)}`}</span>
        </a>
        {!isViewOnly.value && (
          <div class="card-actions">
            <IconButton icon="analyze" label={`Analyze ${media.name}`} disabled={media.missing} onClick={onAnalyze} />
            <IconButton icon="trash" label={`Delete ${media.name}`} onClick={onDelete} />
          </div>
        )}
      </div>
      <MediaProblems media={media} />{' '}
    </li>
  );
}
