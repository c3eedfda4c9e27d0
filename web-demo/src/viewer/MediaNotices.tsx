import { MediaProblems } from '../library/MediaProblems.tsx';
import { ReviewNotices } from '../review/ReviewNotices.tsx';
import { RenditionStatus } from './RenditionStatus.tsx';
import type { Workspace } from './workspace.ts';

export function MediaNotices({ media, review }: Workspace) {
  return (
    <section class="notices stack" aria-label="Notices">
      <MediaProblems media={media} />
      {media.kind === 'video' && !media.playable && !media.missing && <RenditionStatus media={media} />}
      <ReviewNotices review={review} />
    </section>
  );
}
