import { useEffect } from 'preact/hooks';
import { useRemote } from '../app/remote.ts';
import { http } from '../app/server.ts';
import type { FrameRange, Job } from '../client/index.ts';
import { FrameAxis } from '../timeline/frameAxis.ts';
import { paintCounts, peaksOf } from '../timeline/paintCounts.ts';
import { Canvas } from '../ui/Canvas.tsx';
import { labelColour } from '../ui/labelColour.ts';
import { Swatch } from '../ui/Swatch.tsx';

/** How many of each label are in view, along the clip. It grows with the job. */
export function CountChart({ job, layer, range }: { job: Job; layer: string; range: FrameRange }) {
  const remote = useRemote(() => http.getCounts(layer));
  useEffect(() => (job.state === 'running' ? remote.refreshSoon() : void remote.refresh()), [job.state, job.done]);
  const counts = remote.data.value;
  if (!counts) return <p class="muted">{remote.failure.value ?? 'Counting…'}</p>;
  const peaks = peaksOf(counts);
  return (
    <figure class="count-chart" aria-label="Count per label">
      <div class="count-plot">
        <Canvas
          paint={(context, size) => paintCounts(context, counts, new FrameAxis(range, size.width), size.height)}
        />
      </div>
      <div class="row muted numeric">
        <small class="grow">Frame {range.first.toLocaleString()}</small>
        <small>{range.last.toLocaleString()}</small>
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
