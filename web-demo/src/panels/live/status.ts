import type { LiveSource } from '../../client/index.ts';
import { findCamera } from '../../state/camera/cameras.ts';
import { connection } from '../../state/server/server.ts';

/** Why there is no fresh picture. */
export function troubleOf({ state, message }: LiveSource): { title: string; detail?: string } | undefined {
  if (connection.value !== 'open') return { title: 'The server cannot be reached', detail: 'Trying again…' };
  if (state === 'connecting') return { title: 'Connecting…' };
  if (state === 'closing') return { title: 'Closing…' };
  if (state === 'offline') return { title: 'No signal', detail: message };
}

export function describeKind({ name, kind, url }: LiveSource): string {
  if (kind === 'camera') return findCamera(name) ? 'This browser’s camera' : 'Remote camera';
  return kind === 'replay' ? 'Replay' : (url ?? 'Stream');
}
