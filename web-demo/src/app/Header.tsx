import type { ConnectionState } from '../client/index.ts';
import { ModelProgress } from '../models/ModelProgress.tsx';
import { LIBRARY_HREF, route } from './route.ts';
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
      </nav>
      <ModelProgress />
      <span class={`connection ${connection.value}`} role="status" aria-label="Connection">
        {CONNECTION_LABELS[connection.value]}
      </span>
    </header>
  );
}
