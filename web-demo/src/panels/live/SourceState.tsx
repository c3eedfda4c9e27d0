import type { LiveSource } from '../../client/index.ts';
import { connection } from '../../state/server/server.ts';

const STATES: Record<LiveSource['state'], { name: string; tone: string }> = {
  connecting: { name: 'Connecting', tone: 'running' },
  online: { name: 'Live', tone: 'done' },
  offline: { name: 'Offline', tone: 'failed' },
  closing: { name: 'Closing', tone: '' },
};

export function SourceState({ source }: { source: LiveSource }) {
  if (connection.value !== 'open') return null;
  const { name, tone } = STATES[source.state];
  return (
    <>
      <span class={`tag ${tone}`}>{name}</span>
      {source.record && <span class="tag failed">Recording</span>}
    </>
  );
}
