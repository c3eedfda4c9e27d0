import { useEffect } from 'preact/hooks';
import type { Media } from '../client/index.ts';
import { LibraryStatus } from '../panels/library/LibraryStatus.tsx';
import { Viewer } from '../panels/viewer/Viewer.tsx';
import { LIBRARY_HREF } from '../state/browser/route.ts';
import { findMedia, isLibraryComplete, refreshMedia } from '../state/library/library.ts';
import { useRemote } from '../state/server/remote.ts';
import { openWorkspace } from '../state/workspace/workspace.ts';
import { Failure } from '../ui/Callout.tsx';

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
  // A link need not wait for the page of the library that holds its item.
  useEffect(() => {
    if (!media) void refreshMedia(mediaId);
  }, [mediaId]);
  // A changed source has other frames, so nothing on screen may carry over.
  if (media) return <OpeningViewer key={`${media.id}:${media.version}`} media={media} />;
  return (
    <main class="centred">
      <LibraryStatus />
      {isLibraryComplete.value && (
        <>
          <h1>This item is not in the library</h1>
          <a href={LIBRARY_HREF}>Back to the library</a>
        </>
      )}
    </main>
  );
}
