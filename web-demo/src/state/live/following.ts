import type { Prompt } from '../../client/index.ts';
import { socket } from '../server/server.ts';
import { refreshSources } from './sources.ts';

export function follow(name: string, prompt: Prompt & { label?: string }): Promise<void> {
  return socket.request('live.follow', { name, ...prompt }).then(refreshSources);
}

export function unfollow(name: string, track: number): Promise<void> {
  return socket.request('live.unfollow', { name, track }).then(refreshSources);
}
