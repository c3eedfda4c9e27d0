import type { LiveOpenRequest, LiveSettings, LiveSource } from '../../client/index.ts';
import { Remote } from '../server/remote.ts';
import { http, socket } from '../server/server.ts';

export const LONGEST_NAME = 64;

const remote = new Remote(async () => (await http.listLive()).sort((a, b) => a.name.localeCompare(b.name)));

/** By name; undefined until loaded. */
export const sources = remote.data;
export const sourcesFailure = remote.failure;
export const refreshSources = remote.refresh;

export function findSource(name: string): LiveSource | undefined {
  return sources.value?.find((source) => source.name === name);
}

/** A valid name like `wanted` that no source has. */
export function freeName(wanted: string): string {
  const stem = [...wanted.replace(/[/\p{Cc}]/gu, ' ')]
    .slice(0, LONGEST_NAME - ' 999'.length)
    .join('')
    .trim();
  let name = stem;
  for (let number = 2; findSource(name); number++) name = `${stem} ${number}`;
  return name;
}

// Each of these resolves once `sources` shows its outcome.

export function openSource(request: LiveOpenRequest): Promise<void> {
  return socket.request('live.open', request).then(refreshSources);
}

export function updateSource(name: string, settings: LiveSettings): Promise<void> {
  return socket.request('live.update', { name, ...settings }).then(refreshSources);
}

export function closeSource(name: string): Promise<void> {
  return socket.request('live.close', { name }).then(refreshSources);
}

export function watchSources(): void {
  const refresh = () => void refreshSources();
  socket.subscribe('live', { onEvent: ({ type }) => type === 'changed' && refresh(), onGap: refresh });
}
