import { useEffect, useState } from 'preact/hooks';
import { LIBRARY_HREF } from '../app/route.ts';
import { http } from '../app/server.ts';
import { FrameTimes, type Media } from '../client/index.ts';
import { library } from '../library/library.ts';
import { LibraryFailure } from '../library/LibraryPage.tsx';
import { Failure } from '../ui/Callout.tsx';
import { useAction } from '../ui/useAction.ts';
import { Viewer } from './Viewer.tsx';

function TimedViewer({ media }: { media: Media }) {
  const [times, setTimes] = useState<FrameTimes>();
  const { failure, run } = useAction();
  const load = () => run(async () => setTimes(new FrameTimes(await http.frameTimesSecs(media), media.duration)));
  useEffect(load, []);
  if (times) return <Viewer media={media} times={times} />;
  return (
    <main class="centred">
      {failure ? <Failure message={failure} onRetry={load} /> : <p class="muted">Opening…</p>}
    </main>
  );
}

export function ViewerPage({ mediaId }: { mediaId: string }) {
  const media = library.value?.find(({ id }) => id === mediaId);
  // A changed source has other frames, so nothing on screen may carry over.
  if (media) return <TimedViewer key={`${media.id}:${media.version}`} media={media} />;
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
