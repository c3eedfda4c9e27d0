import type { ConnectionState } from '../client/index.ts';
import { DETECTORS_HREF, JOBS_HREF, LIBRARY_HREF, LIVE_HREF, route, sourceHref } from '../state/browser/route.ts';
import { cameras } from '../state/camera/cameras.ts';
import { unfinishedJobs } from '../state/jobs/jobs.ts';
import { connection, isViewOnly } from '../state/server/server.ts';
import { ModelProgress } from './ModelProgress.tsx';

const CONNECTION_LABELS: Record<ConnectionState, string> = {
  connecting: 'Connecting…',
  open: 'Connected',
  reconnecting: 'Reconnecting…',
  closed: 'Offline',
};

export function Header() {
  const { page } = route.value;
  const [camera] = cameras.value;
  return (
    <header class="app-header">
      <span class="brand">
        <img src="/favicon.svg" alt="" width={24} height={24} />
        <span>Framewire</span>
      </span>
      <nav class="grow">
        <a href={LIBRARY_HREF} aria-current={page === 'library' ? 'page' : undefined}>
          Library
        </a>
        <a href={LIVE_HREF} aria-current={page === 'wall' || page === 'source' ? 'page' : undefined}>
          Live
        </a>
        <a href={JOBS_HREF} aria-current={page === 'jobs' ? 'page' : undefined}>
          Jobs
          {unfinishedJobs.value.length > 0 && <span class="tag running">{unfinishedJobs.value.length}</span>}
        </a>
        <a href={DETECTORS_HREF} aria-current={page === 'detectors' ? 'page' : undefined}>
          Detectors
        </a>
      </nav>
      <ModelProgress />
      {camera && (
        <a class="tag failed" href={cameras.value.length > 1 ? LIVE_HREF : sourceHref(camera.name)}>
          Camera on
        </a>
      )}
      {isViewOnly.value && (
        <span class="tag" title="This token can watch and export, but not change anything or run models">
          View only
        </span>
      )}
      <span class={`connection ${connection.value}`} role="status" aria-label="Connection">
        {CONNECTION_LABELS[connection.value]}
      </span>
    </header>
  );
}
