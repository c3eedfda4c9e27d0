import type { Counts, FrameRange } from '../../client/index.ts';
import { FrameAxis } from '../../state/player/frameAxis.ts';
import { Canvas } from '../../ui/Canvas.tsx';
import { labelColour } from '../../ui/labelColour.ts';
import { Swatch } from '../../ui/Swatch.tsx';
import './countFigure.css';
import { paintCounts, peaksOf } from './paintCounts.ts';

interface Props {
  counts: Counts;
  range: FrameRange;
  /** What the axis says at its left and right. */
  ends: [string, string];
}

/** How many of each label are in view over time, with a legend. */
export function CountFigure({ counts, range, ends }: Props) {
  const peaks = peaksOf(counts);
  return (
    <figure class="count-chart" aria-label="Count per label">
      <div class="count-plot">
        <Canvas
          paint={(context, size) => paintCounts(context, counts, new FrameAxis(range, size.width), size.height)}
        />
      </div>
      <div class="row muted numeric">
        <small class="grow">{ends[0]}</small>
        <small>{ends[1]}</small>
      </div>
      <figcaption class="row wrap">
        <span class="muted">{peaks.length > 0 ? 'Most at once' : 'Nothing found'}</span>
        {peaks.map(({ label, peak }) => (
          <span key={label} class="row">
            <Swatch colour={labelColour(label)} />
            {label} <strong class="numeric">{peak}</strong>
          </span>
        ))}
      </figcaption>
    </figure>
  );
}
