import type { ReadonlySignal } from '@preact/signals';
import type { LiveObject } from '../../client/index.ts';
import type { Feed } from '../../state/live/feed.ts';
import type { Shot } from '../../state/live/shot.ts';
import { trackTitle } from '../../state/review/layerView.ts';
import { Canvas, type Size } from '../../ui/Canvas.tsx';
import { followedColour, labelColour } from '../../ui/labelColour.ts';
import { useDisplayClock } from '../../ui/useDisplayClock.ts';
import { paintObject, scoredCaption } from '../review/paintObject.ts';
import { predicted } from './motion.ts';
import { paintMask } from './paintMask.ts';

/** Boxes glide on between pictures, but do not leave a picture that has stalled. */
const LONGEST_GLIDE_MS = 50;
/** A result this far from the picture is about another scene. */
const STALE_RESULT_SECS = 5;

export function liveColour({ track, label, rle }: LiveObject): string {
  return rle ? followedColour(track) : labelColour(label);
}

/** Results are older than the picture, so each object is drawn where its velocity has taken it since. */
export function LiveOverlay({ feed, shot }: { feed: Feed; shot: ReadonlySignal<Shot | undefined> }) {
  const nowMs = useDisplayClock();
  const paint = (context: CanvasRenderingContext2D, canvas: Size) => {
    const [result, shown] = [feed.result.value, shot.value];
    if (!result?.objects.length || !shown || Math.abs(shown.timeSecs - result.time) > STALE_RESULT_SECS) return;
    const glideMs = Math.max(0, Math.min(LONGEST_GLIDE_MS, nowMs.value - shown.shownAtMs));
    const ageSecs = shown.timeSecs + glideMs / 1000 - result.time;
    const scale = canvas.width / result.width;
    const placed = result.objects.map((object) => ({
      object,
      colour: liveColour(object),
      ...predicted(object, ageSecs, result),
    }));
    // Masks first, so that none tints a caption.
    for (const { object, colour, maskShift } of placed) {
      if (object.rle) paintMask(context, object.rle, { colour, shift: maskShift, scale });
    }
    for (const { object, colour, box } of placed) {
      paintObject(
        context,
        { box },
        { caption: scoredCaption(trackTitle(object), object, canvas), colour, canvas, scale },
      );
    }
  };
  return <Canvas class="live-overlay" paint={paint} />;
}
