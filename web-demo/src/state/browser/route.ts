import { signal } from '@preact/signals';

export type Route =
  | { page: 'library' | 'jobs' | 'wall' | 'detectors' }
  | { page: 'source'; name: string }
  | { page: 'viewer'; mediaId: string; layerId?: string };

export const LIBRARY_HREF = '#/';
export const JOBS_HREF = '#/jobs';
export const DETECTORS_HREF = '#/detectors';
export const LIVE_HREF = '#/live';

export function sourceHref(name: string): string {
  return `${LIVE_HREF}/${encodeURIComponent(name)}`;
}

export function viewerHref(mediaId: string, layerId?: string): string {
  return `#/media/${mediaId}${layerId ? `/layers/${layerId}` : ''}`;
}

function liveRoute(encodedName: string): Route {
  try {
    const name = decodeURIComponent(encodedName);
    if (name && !name.includes('/')) return { page: 'source', name };
  } catch {
    // A mistyped escape.
  }
  return { page: 'wall' };
}

function currentRoute(): Route {
  const [, mediaId, layerId] = /^#\/media\/([^/]+)(?:\/layers\/([^/]+))?$/.exec(location.hash) ?? [];
  if (mediaId) return { page: 'viewer', mediaId, layerId };
  if (location.hash.startsWith(LIVE_HREF)) return liveRoute(location.hash.slice(`${LIVE_HREF}/`.length));
  if (location.hash === DETECTORS_HREF) return { page: 'detectors' };
  return { page: location.hash === JOBS_HREF ? 'jobs' : 'library' };
}

export const route = signal(currentRoute());
addEventListener('hashchange', () => (route.value = currentRoute()));

/** Takes effect at once, and adds no step for the Back button. */
export function replaceRoute(href: string): void {
  history.replaceState(null, '', href);
  route.value = currentRoute();
}
