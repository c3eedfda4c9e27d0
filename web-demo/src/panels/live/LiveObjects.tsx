import { follow, unfollow } from '../../state/live/following.ts';
import { trackTitle } from '../../state/review/layerView.ts';
import { isViewOnly } from '../../state/server/server.ts';
import { Swatch } from '../../ui/Swatch.tsx';
import { liveColour } from './LiveOverlay.tsx';
import { predicted } from './motion.ts';
import type { SourceParts } from './sourceParts.ts';

function ObjectRow({ track, source: { name, following }, feed, run }: SourceParts & { track: number }) {
  const result = feed.result.value;
  const object = result?.objects.find((object) => object.track === track);
  const title = trackTitle(object ?? { track, label: 'object' });
  const isFollowed = following.includes(track);
  const toggle = async () => {
    if (isFollowed) return unfollow(name, track);
    if (!result || !object) return;
    // The server looks for it in the newest frame, which is later than this result's.
    await follow(name, { box: predicted(object, feed.resultAgeSecs, result).box, label: object.label });
  };
  return (
    <li class="row">
      <Swatch colour={object ? liveColour(object) : 'var(--line)'} />
      <span class="grow ellipsis">{title}</span>
      <span class="muted numeric">{object ? object.score.toFixed(2) : 'not in view'}</span>
      {!isViewOnly.value && (
        <button type="button" aria-label={`${isFollowed ? 'Unfollow' : 'Follow'} ${title}`} onClick={() => run(toggle)}>
          {isFollowed ? 'Unfollow' : 'Follow'}
        </button>
      )}
    </li>
  );
}

export function LiveObjects(parts: SourceParts) {
  const result = parts.feed.result.value;
  const inView = result?.objects.map(({ track }) => track).sort((a, b) => a - b) ?? [];
  const tracks = [...new Set([...parts.source.following, ...inView])];
  return (
    <section class="stack" aria-label="Objects">
      <h2>Objects</h2>
      <ul class="live-objects">
        {tracks.map((track) => (
          <ObjectRow key={track} track={track} {...parts} />
        ))}
        {tracks.length === 0 && <li class="muted">{result ? 'Nothing is in view.' : 'No results yet.'}</li>}
      </ul>
      {!isViewOnly.value && <small class="muted">Click anything in the picture to follow its mask.</small>}
    </section>
  );
}
