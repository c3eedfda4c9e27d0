import type { FrameRange, FrameTimes } from '../client/index.ts';
import { NumberField } from './Field.tsx';
import { formatTimecode } from './format.ts';

interface Props {
  times: FrameTimes;
  range: Partial<FrameRange>;
  onInput: (range: Partial<FrameRange>) => void;
  /** What an empty field stands for. */
  fallback: FrameRange;
}

/** Two frame numbers, each with its time. */
export function RangeFields({ times, range, onInput, fallback }: Props) {
  const field = (end: keyof FrameRange, label: string, min: number) => (
    <div class="grow">
      <NumberField
        label={label}
        min={min}
        max={times.lastFrame}
        placeholder={String(fallback[end])}
        value={range[end]}
        onInput={(frame) => onInput({ ...range, [end]: frame })}
      />
      <small class="muted numeric">
        {formatTimecode(times.elapsedSecs(times.clamp(Math.round(range[end] ?? fallback[end]))))}
      </small>
    </div>
  );
  return (
    <div class="row">
      {field('first', 'From frame', 0)}
      {field('last', 'To frame', range.first ?? 0)}
    </div>
  );
}
