import { useRemote } from '../app/remote.ts';
import { LIBRARY_HREF } from '../app/route.ts';
import type { Media } from '../client/index.ts';
import { findMedia, library } from '../library/library.ts';
import { LibraryFailure } from '../library/LibraryPage.tsx';
import { Failure } from '../ui/Callout.tsx';
import { Viewer } from './Viewer.tsx';
import { openWorkspace } from './workspace.ts';

function OpeningViewer({ media }: { media: Media }) {
  const { data, failure, refresh } = useRemote(() => openWorkspace(media));
  if (data.value) return <Viewer {...data.value} media={media} />;
  return (
    <main class="centred">
      {failure.value ? (
        <Failure message={failure.value} onRetry={() => void refresh()} />
      ) : (
        <p class="muted">Opening…</p>
      )}
    </main>
  );
}

export function ViewerPage({ mediaId }: { mediaId: string }) {
  const media = findMedia(mediaId);
  // A changed source has other frames, so nothing on screen may carry over.
  if (media) return <OpeningViewer key={`${media.id}:${media.version}`} media={media} />;
  return (
    <main class="centred">
      <LibraryFailure />
      {library.value && (
        <>
          <h1>This item is not in the library</h1>
          <a href={LIBRARY_HREF}>Back to the library</a>
        </>
      )}
    </main>
  );
}
