import { useEffect } from 'preact/hooks';
import type { FrameRange, Job } from '../../client/index.ts';
import { useRemote } from '../../state/server/remote.ts';
import { http } from '../../state/server/server.ts';
import { CountFigure } from '../timeline/CountFigure.tsx';

/** The counts along a job's clip. They grow with the job. */
export function CountChart({ job, layer, range }: { job: Job; layer: string; range: FrameRange }) {
  const remote = useRemote(() => http.getCounts(layer));
  useEffect(() => (job.state === 'running' ? remote.refreshSoon() : void remote.refresh()), [job.state, job.done]);
  const counts = remote.data.value;
  if (!counts) return <p class="muted">{remote.failure.value ?? 'Counting…'}</p>;
  const ends: [string, string] = [`Frame ${range.first.toLocaleString()}`, range.last.toLocaleString()];
  return <CountFigure counts={counts} range={range} ends={ends} />;
}
