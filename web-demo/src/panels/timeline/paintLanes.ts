import type { Annotation, FrameTimes, Track } from '../../client/index.ts';
import type { FrameAxis } from '../../state/player/frameAxis.ts';
import { themeColour } from '../../ui/Canvas.tsx';
import { formatDuration, formatTenths } from '../../ui/format.ts';
import { KINDS } from '../annotations/kinds.ts';

export const LANE_HEIGHT_PX = 20;
const BAR_INSET_PX = 4;
const TEXT_INSET_PX = 4;
const LEAST_TICK_GAP_PX = 80;
const TICK_STEPS_SECS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 86_400];

export function paintRuler(context: CanvasRenderingContext2D, times: FrameTimes, axis: FrameAxis): void {
  const [startSecs, endSecs] = [times.elapsedSecs(axis.range.first), times.elapsedSecs(axis.range.last + 1)];
  const leastStepSecs = ((endSecs - startSecs) * LEAST_TICK_GAP_PX) / axis.widthPx;
  const stepSecs = TICK_STEPS_SECS.find((step) => step >= leastStepSecs) ?? leastStepSecs;
  context.fillStyle = themeColour('muted');
  // Frames are evenly spaced and their times need not be, so ticks can crowd.
  let freeFromX = 0;
  for (let tick = Math.ceil(startSecs / stepSecs); tick * stepSecs < endSecs; tick++) {
    const secs = tick * stepSecs;
    const x = Math.round(axis.xOf(times.frameAfter(secs)));
    if (x < freeFromX) continue;
    const text = stepSecs < 1 ? formatTenths(secs) : formatDuration(secs);
    context.fillRect(x, BAR_INSET_PX, 1, LANE_HEIGHT_PX - BAR_INSET_PX);
    freeFromX = x + context.measureText(text).width + 2 * TEXT_INSET_PX;
    if (freeFromX <= axis.widthPx) context.fillText(text, x + TEXT_INSET_PX, LANE_HEIGHT_PX / 2);
  }
}

export function paintAnnotations(context: CanvasRenderingContext2D, annotations: Annotation[], axis: FrameAxis): void {
  // Short ones last, so that long ones do not hide them.
  const longestFirst = annotations.toSorted((a, b) => b.last - b.first - (a.last - a.first));
  for (const { first, last, kind, label, stale } of longestFirst) {
    const extent = axis.extentOf(first, last);
    if (!extent || stale) continue;
    context.save();
    context.beginPath();
    context.roundRect(extent.x, 2, Math.max(2, extent.width), LANE_HEIGHT_PX - 4, 3);
    context.fillStyle = KINDS[kind].colour;
    context.fill();
    context.clip();
    context.fillStyle = 'black';
    context.fillText(label, extent.x + TEXT_INSET_PX, LANE_HEIGHT_PX / 2 + 1);
    context.restore();
  }
}

export function paintTrack(
  context: CanvasRenderingContext2D,
  track: Track,
  colour: string,
  axis: FrameAxis,
  topPx: number,
): void {
  context.fillStyle = colour;
  const whole = axis.extentOf(track.first, track.last);
  if (!whole) return;
  // A thread joins the stretches in which it is visible.
  context.fillRect(whole.x, topPx + LANE_HEIGHT_PX / 2 - 0.5, whole.width, 1);
  for (const span of track.spans) {
    const extent = axis.extentOf(...span);
    if (extent) context.fillRect(extent.x, topPx + BAR_INSET_PX, extent.width, LANE_HEIGHT_PX - 2 * BAR_INSET_PX);
  }
}
