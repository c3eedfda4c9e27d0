import type { ConnectionState } from '../client/index.ts';
import { unfinishedJobs } from '../jobs/jobs.ts';
import { ModelProgress } from '../models/ModelProgress.tsx';
import { JOBS_HREF, LIBRARY_HREF, route } from './route.ts';
import { connection } from './server.ts';

const CONNECTION_LABELS: Record<ConnectionState, string> = {
  connecting: 'Connecting…',
  open: 'Connected',
  reconnecting: 'Reconnecting…',
  closed: 'Offline',
};

export function Header() {
  return (
    <header class="app-header">
      <span class="brand">
        <img src="/favicon.svg" alt="" width={24} height={24} />
        Framewire
      </span>
      <nav class="grow">
        <a href={LIBRARY_HREF} aria-current={route.value.page === 'library' ? 'page' : undefined}>
          Library
        </a>
        <a href={JOBS_HREF} aria-current={route.value.page === 'jobs' ? 'page' : undefined}>
          Jobs
          {unfinishedJobs.value.length > 0 && <span class="tag running">{unfinishedJobs.value.length}</span>}
        </a>
      </nav>
      <ModelProgress />
      <span class={`connection ${connection.value}`} role="status" aria-label="Connection">
        {CONNECTION_LABELS[connection.value]}
      </span>
    </header>
  );
}
