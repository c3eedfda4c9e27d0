import type { Counts, FrameSpan, TrackedObject } from '../../client/index.ts';

export const HISTORY_SECS = 120;
/** Results can be more than a second apart, and a count holds until the next. */
const LONGEST_HOLD_SECS = 3;

type Counted = readonly Pick<TrackedObject, 'label' | 'rle'>[];

/** Of detections alone: a followed mask is often of something that is detected too. */
export function countByLabel(objects: Counted): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { label } of objects.filter(({ rle }) => !rle)) counts.set(label, (counts.get(label) ?? 0) + 1);
  return counts;
}

/** The most of each label that were in view at once, in each of the last seconds. */
export class CountHistory {
  private readonly bySecond = new Map<number, Map<string, number>>();

  note(objects: Counted, atSecs: number): void {
    const second = Math.floor(atSecs);
    const peaks = this.bySecond.get(second) ?? new Map<string, number>();
    for (const [label, count] of countByLabel(objects)) peaks.set(label, Math.max(count, peaks.get(label) ?? 0));
    this.bySecond.set(second, peaks);
    for (const old of this.bySecond.keys()) {
      if (old > second - HISTORY_SECS) break;
      this.bySecond.delete(old);
    }
  }

  /** Shaped as a layer's counts, with a "frame" for each second. The last is the present one. */
  counts(nowSecs: number): Counts {
    const firstSecond = Math.floor(nowSecs) - HISTORY_SECS + 1;
    const analysed: FrameSpan[] = [];
    const labels = new Map<string, number[]>();
    for (let slot = 0; slot < HISTORY_SECS; slot++) {
      const peaks = this.heldAt(firstSecond + slot);
      if (!peaks) continue;
      const span = analysed.at(-1);
      if (span?.[1] === slot - 1) span[1] = slot;
      else analysed.push([slot, slot]);
      for (const [label, count] of peaks) {
        const buckets = labels.get(label) ?? Array<number>(HISTORY_SECS).fill(0);
        buckets[slot] = count;
        labels.set(label, buckets);
      }
    }
    return { bucket_frames: 1, analysed, labels: Object.fromEntries(labels) };
  }

  private heldAt(second: number): Map<string, number> | undefined {
    for (let ageSecs = 0; ageSecs < LONGEST_HOLD_SECS; ageSecs++) {
      const peaks = this.bySecond.get(second - ageSecs);
      if (peaks) return peaks;
    }
  }
}
