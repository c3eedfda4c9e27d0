import { ReviewNotices } from '../review/ReviewNotices.tsx';
import { Callout } from '../ui/Callout.tsx';
import { RenditionStatus } from './RenditionStatus.tsx';
import type { Workspace } from './workspace.ts';

export function MediaNotices({ media, review }: Workspace) {
  return (
    <section class="notices stack" aria-label="Notices">
      {media.missing && <Callout tone="error">The source file is gone. Put it back, or delete this item.</Callout>}
      {media.kind === 'video' && !media.playable && !media.missing && <RenditionStatus media={media} />}
      {media.warnings.map((warning) => (
        <Callout key={warning} tone="warning">
          {warning}
        </Callout>
      ))}
      <ReviewNotices review={review} />
    </section>
  );
}
