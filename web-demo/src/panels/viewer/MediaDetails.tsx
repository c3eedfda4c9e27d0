import type { Media } from '../../client/index.ts';
import { Facts } from '../../ui/Facts.tsx';
import { formatBytes, formatDate } from '../../ui/format.ts';

export function MediaDetails({ media }: { media: Media }) {
  const isVideo = media.kind === 'video';
  const rows = {
    Picture: `${media.width} × ${media.height}`,
    Frames: isVideo && media.frames.toLocaleString(),
    'Average rate': isVideo && media.duration > 0 && `${Number((media.frames / media.duration).toFixed(3))} fps`,
    File: formatBytes(media.bytes),
    [media.origin === 'upload' ? 'Uploaded' : 'Imported']: formatDate(media.created_at),
  };
  return (
    <section class="stack" aria-label="Details">
      <h2>Details</h2>
      <Facts rows={rows} />
    </section>
  );
}
