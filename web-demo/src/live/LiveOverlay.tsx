import type { ReadonlySignal } from '@preact/signals';
import type { LiveObject } from '../client/index.ts';
import { trackTitle } from '../review/layerView.ts';
import { paintObject, scoredCaption } from '../review/paintObject.ts';
import { Canvas, type Size } from '../ui/Canvas.tsx';
import { labelColour, objectColour } from '../ui/labelColour.ts';
import { useDisplayClock } from '../ui/useDisplayClock.ts';
import type { Feed } from './feed.ts';
import { predicted } from './motion.ts';
import type { Shot } from './shot.ts';

/** Boxes glide on between pictures, but do not leave a picture that has stalled. */
const LONGEST_GLIDE_MS = 50;
/** A result this far from the picture is about another scene. */
const STALE_RESULT_SECS = 5;

export function liveColour({ track, label, rle }: LiveObject): string {
  return rle ? objectColour(track) : labelColour(label);
}

/** Results are older than the picture, so each object is drawn where its velocity has taken it since. */
export function LiveOverlay({ feed, shot }: { feed: Feed; shot: ReadonlySignal<Shot | undefined> }) {
  const nowMs = useDisplayClock();
  const paint = (context: CanvasRenderingContext2D, canvas: Size) => {
    const [result, shown] = [feed.result.value, shot.value];
    if (!result?.objects.length || !shown || Math.abs(shown.timeSecs - result.time) > STALE_RESULT_SECS) return;
    const glideMs = Math.max(0, Math.min(LONGEST_GLIDE_MS, nowMs.value - shown.shownAtMs));
    const ageSecs = shown.timeSecs + glideMs / 1000 - result.time;
    for (const object of result.objects) {
      const { box, maskShift } = predicted(object, ageSecs, result);
      const caption = scoredCaption(trackTitle(object), object, canvas);
      const look = { caption, colour: liveColour(object), canvas, scale: canvas.width / result.width, maskShift };
      paintObject(context, { box, rle: object.rle }, look);
    }
  };
  return <Canvas class="live-overlay" paint={paint} />;
}
