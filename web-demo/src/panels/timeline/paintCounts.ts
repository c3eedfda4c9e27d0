import type { Counts } from '../../client/index.ts';
import type { FrameAxis } from '../../state/player/frameAxis.ts';
import { themeColour } from '../../ui/Canvas.tsx';
import { labelColour } from '../../ui/labelColour.ts';

/** Each label's greatest count, largest first. */
export function peaksOf(counts: Counts): { label: string; peak: number }[] {
  const peaks = Object.entries(counts.labels).map(([label, buckets]) => ({ label, peak: Math.max(0, ...buckets) }));
  return peaks.filter(({ peak }) => peak > 0).sort((a, b) => b.peak - a.peak);
}

/** Stacks the labels' counts, on a lighter ground where frames have been analysed. */
export function paintCounts(
  context: CanvasRenderingContext2D,
  counts: Counts,
  axis: FrameAxis,
  heightPx: number,
): void {
  const ground = new Path2D();
  for (const span of counts.analysed) {
    const extent = axis.extentOf(...span);
    if (extent) ground.rect(extent.x, 0, extent.width, heightPx);
  }
  context.save();
  context.fillStyle = themeColour('raised');
  context.fill(ground);
  // The last bucket reaches past the last analysed frame.
  context.clip(ground);

  const totals: number[] = [];
  const bands = Object.entries(counts.labels).map(([label, buckets]) => ({
    label,
    bars: buckets.map((count, bucket) => ({ count, top: (totals[bucket] = (totals[bucket] ?? 0) + count) })),
  }));
  const pxPerObject = (0.9 * heightPx) / Math.max(1, ...totals);
  context.globalAlpha = 0.85;
  for (const { label, bars } of bands) {
    // One path, so that no seams show between buckets.
    context.beginPath();
    bars.forEach(({ count, top }, bucket) => {
      const extent = axis.extentOf(bucket * counts.bucket_frames, (bucket + 1) * counts.bucket_frames - 1);
      if (extent && count > 0) context.rect(extent.x, heightPx - top * pxPerObject, extent.width, count * pxPerObject);
    });
    context.fillStyle = labelColour(label);
    context.fill();
  }
  context.restore();
}
