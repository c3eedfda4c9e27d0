import type { LiveSource } from '../client/index.ts';
import '../panels/viewer/viewer.css';
import { DetectionPanel } from '../panels/live/DetectionPanel.tsx';
import { FollowLayer } from '../panels/live/FollowLayer.tsx';
import { LiveFigures } from '../panels/live/LiveFigures.tsx';
import { LiveObjects } from '../panels/live/LiveObjects.tsx';
import { LivePicture } from '../panels/live/LivePicture.tsx';
import { QuestionPanel } from '../panels/live/QuestionPanel.tsx';
import { Recordings } from '../panels/live/Recordings.tsx';
import { SourceToolbar } from '../panels/live/SourceToolbar.tsx';
import { LIVE_HREF } from '../state/browser/route.ts';
import { cameraFailures, findCamera } from '../state/camera/cameras.ts';
import { type Feed, useFeed } from '../state/live/feed.ts';
import { findSource, sources } from '../state/live/sources.ts';
import { isViewOnly } from '../state/server/server.ts';
import { DismissibleCallout, Failure } from '../ui/Callout.tsx';
import { useAction } from '../ui/useAction.ts';
import { SourcesFailure } from './WallPage.tsx';
// It comes last, because it overrides the styles of the viewer and the player.
import '../panels/live/live.css';

function OpenSource({ source, feed }: { source: LiveSource; feed: Feed }) {
  const { failure, run } = useAction();
  const parts = { source, feed, run };
  return (
    <main class="viewer">
      <div class="viewer-main">
        <SourceToolbar {...parts} />
        <LivePicture
          source={source}
          feed={feed}
          tool={(picture) => !isViewOnly.value && <FollowLayer name={source.name} picture={picture} run={run} />}
        />
        <LiveFigures feed={feed} />
      </div>
      <aside>
        <section class="notices stack" aria-label="Notices">
          <Failure message={failure} />
          <DismissibleCallout tone="warning" message={feed.warning} />
        </section>
        <LiveObjects {...parts} />
        <QuestionPanel {...parts} />
        <DetectionPanel {...parts} />
        <Recordings name={source.name} isRecording={source.record} />
      </aside>
    </main>
  );
}

function ClosedSource({ feed }: { feed: Feed }) {
  const isReopening = findCamera(feed.name) !== undefined;
  return (
    <main class="closed-source centred">
      <SourcesFailure />
      {sources.value && (
        <>
          <h1>{`${feed.name} is not live`}</h1>
          <p class="muted">{isReopening ? 'Opening it again…' : 'It will appear here if it opens.'}</p>
          <Failure message={cameraFailures.value.get(feed.name) ?? feed.failure.value} />
          <Recordings name={feed.name} isRecording={false} />
          <a href={LIVE_HREF}>All sources</a>
        </>
      )}
    </main>
  );
}

export function SourcePage({ name }: { name: string }) {
  const feed = useFeed(name);
  const source = findSource(name);
  return source ? <OpenSource key={source.opened_at} source={source} feed={feed} /> : <ClosedSource feed={feed} />;
}
