import type { LiveSource } from '../../client/index.ts';
import { sourceHref } from '../../state/browser/route.ts';
import { countByLabel } from '../../state/live/countHistory.ts';
import { type Feed, useFeed } from '../../state/live/feed.ts';
import { formatMs } from '../../ui/format.ts';
import { LivePicture } from './LivePicture.tsx';
import { SourceState } from './SourceState.tsx';
import { describeKind } from './status.ts';

function Summary({ source, feed }: { source: LiveSource; feed: Feed }) {
  const counts = [...countByLabel(feed.result.value?.objects ?? [])].map(([label, count]) => `${label} ${count}`);
  const latencyMs = feed.stats.value?.latency_ms;
  return (
    <div class="row muted">
      <span class="grow ellipsis">{counts.sort().join(' · ') || describeKind(source)}</span>
      {source.state === 'online' && latencyMs ? <span class="numeric">{formatMs(latencyMs)}</span> : null}
    </div>
  );
}

export function SourceTile({ source }: { source: LiveSource }) {
  const feed = useFeed(source.name);
  return (
    <li class="source-tile">
      <a class="card-link" href={sourceHref(source.name)} aria-label={source.name}>
        <LivePicture source={source} feed={feed} />
        <div class="row">
          <strong class="grow ellipsis">{source.name}</strong>
          <SourceState source={source} />
        </div>
        <Summary source={source} feed={feed} />
      </a>
    </li>
  );
}
