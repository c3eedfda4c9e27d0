import { HISTORY_SECS } from '../../state/live/countHistory.ts';
import type { Feed } from '../../state/live/feed.ts';
import { formatMs, formatRate } from '../../ui/format.ts';
import { CountFigure } from '../timeline/CountFigure.tsx';

const shownMs = (ms?: number) => (ms ? formatMs(ms) : undefined);

/** Drawn again with each second's `stats`. */
export function LiveFigures({ feed }: { feed: Feed }) {
  const stats = feed.stats.value;
  const figures = {
    Latency: shownMs(stats?.latency_ms),
    '95% within': shownMs(stats?.latency_p95_ms),
    Detection: shownMs(stats?.detection_ms),
    Received: stats && formatRate(stats.input_fps),
    Analysed: stats && formatRate(stats.analysed_fps),
    'Frames skipped': stats?.dropped.toLocaleString(),
  };
  return (
    <div class="timeline stack">
      <dl class="live-figures">
        {Object.entries(figures).map(([name, value]) => (
          <div key={name}>
            <dt class="muted">{name}</dt>
            <dd class="numeric">{value ?? '–'}</dd>
          </div>
        ))}
      </dl>
      <CountFigure
        counts={feed.history.counts(performance.now() / 1000)}
        range={{ first: 0, last: HISTORY_SECS - 1 }}
        ends={[`${HISTORY_SECS / 60} minutes ago`, 'now']}
      />
    </div>
  );
}
