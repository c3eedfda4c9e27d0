import { AddSource } from '../panels/live/AddSource.tsx';
import '../panels/live/live.css';
import { SourceTile } from '../panels/live/SourceTile.tsx';
import { refreshSources, sources, sourcesFailure } from '../state/live/sources.ts';
import { isViewOnly } from '../state/server/server.ts';
import { Failure } from '../ui/Callout.tsx';
import { Icon } from '../ui/Icon.tsx';

export function SourcesFailure() {
  return <Failure message={sourcesFailure.value} onRetry={() => void refreshSources()} />;
}

function EmptyWall() {
  return (
    <section class="empty-page centred">
      <Icon name="camera" />
      <h2>Nothing is live</h2>
      <p class="muted">
        {isViewOnly.value
          ? 'Sources appear here as soon as someone opens them.'
          : 'Use a camera to see objects found and tracked as they move. Without one, replay a video from the library.'}
      </p>
    </section>
  );
}

export function WallPage() {
  return (
    <main class="page stack">
      <div class="row wrap">
        <h1 class="grow">Live</h1>
        {!isViewOnly.value && <AddSource />}
      </div>
      <SourcesFailure />
      {sources.value?.length === 0 ? (
        <EmptyWall />
      ) : (
        <ul class="wall" aria-label="Sources">
          {sources.value?.map((source) => (
            <SourceTile key={source.name} source={source} />
          ))}
        </ul>
      )}
    </main>
  );
}
