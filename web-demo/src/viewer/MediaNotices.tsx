import type { Media } from '../client/index.ts';
import { Callout } from '../ui/Callout.tsx';
import { RenditionStatus } from './RenditionStatus.tsx';

export function MediaNotices({ media }: { media: Media }) {
  return (
    <section class="notices stack" aria-label="Notices">
      {media.missing && <Callout tone="error">The source file is gone. Put it back, or delete this item.</Callout>}
      {media.kind === 'video' && !media.playable && !media.missing && <RenditionStatus media={media} />}
      {media.warnings.map((warning) => (
        <Callout key={warning} tone="warning">
          {warning}
        </Callout>
      ))}
    </section>
  );
}
