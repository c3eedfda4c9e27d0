import { useState } from 'preact/hooks';
import type { Job } from '../../client/index.ts';
import { viewerHref } from '../../state/browser/route.ts';
import { unfinishedJobs } from '../../state/jobs/jobs.ts';
import { hasEnded, moveBy } from '../../state/jobs/queue.ts';
import { findMedia, isLibraryComplete } from '../../state/library/library.ts';
import { http, isViewOnly, socket } from '../../state/server/server.ts';
import { Failure } from '../../ui/Callout.tsx';
import { IconButton } from '../../ui/Icon.tsx';
import { useAction } from '../../ui/useAction.ts';
import { AnalyzeDialog } from '../analyze/AnalyzeDialog.tsx';
import { analysisSettingsOf, describeSettings } from '../analyze/describe.ts';
import { CountChart } from './CountChart.tsx';
import { JobControls } from './JobControls.tsx';
import { JobProgress, JobState } from './JobProgress.tsx';
import { JOB_KIND_NAMES } from './kinds.ts';

/** A chart scans its layer, so older jobs show theirs only when asked. */
export function JobCard({ job, isRecent }: { job: Job; isRecent: boolean }) {
  const { failure, run } = useAction();
  const [editing, setEditing] = useState(false);
  const [wantsChart, setWantsChart] = useState<boolean>();
  const { layer } = job;
  const settings = analysisSettingsOf(job);
  const media = findMedia(job.media);
  const name = media?.name ?? (isLibraryComplete.value ? 'Deleted media' : 'Loading…');
  const canChange = !isViewOnly.value && (job.state === 'queued' || job.state === 'paused');
  const analysis = media && layer && settings ? { layer, settings } : undefined;
  const showsChart = wantsChart ?? isRecent;
  const moveButton = (step: 1 | -1) => {
    const move = moveBy(step, job, unfinishedJobs.value);
    const [icon, label] = step < 0 ? (['up', 'Move up'] as const) : (['down', 'Move down'] as const);
    const onClick = () => move && run(() => socket.request('job.move', move));
    return <IconButton icon={icon} label={label} disabled={!move} onClick={onClick} />;
  };
  return (
    <li class="job-card stack" aria-label={name}>
      <div class="job-head">
        <span class="job-thumbnail">
          {media && !media.missing && <img src={http.urls.thumbnail(media)} alt="" loading="lazy" />}
        </span>
        <div class="job-title">
          <div class="row">
            <a class="ellipsis" href={media && viewerHref(media.id, layer)}>
              {name}
            </a>
            <JobState job={job} />
          </div>
          <p class="muted">{settings ? describeSettings(settings) : JOB_KIND_NAMES[job.kind]}</p>
        </div>
        <div class="job-buttons">
          {analysis && job.done > 0 && (
            <IconButton
              icon="chart"
              label="Counts"
              aria-expanded={showsChart}
              onClick={() => setWantsChart(!showsChart)}
            />
          )}
          {analysis && canChange && job.done === 0 && (
            <IconButton icon="edit" label="Edit job" onClick={() => setEditing(true)} />
          )}
          {canChange && moveButton(-1)}
          {canChange && moveButton(1)}
          {!hasEnded(job) && <JobControls job={job} run={run} />}
        </div>
      </div>
      {job.state !== 'done' && job.total > 0 && <JobProgress job={job} />}
      <Failure message={failure ?? job.error?.message} />
      {analysis && job.done > 0 && showsChart && (
        <CountChart job={job} layer={analysis.layer} range={analysis.settings} />
      )}
      {editing && media && <AnalyzeDialog media={media} job={job} onClose={() => setEditing(false)} />}
    </li>
  );
}
