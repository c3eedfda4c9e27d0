import { signal } from '@preact/signals';

export type Route = { page: 'library' | 'jobs' } | { page: 'viewer'; mediaId: string; layerId?: string };

export const LIBRARY_HREF = '#/';
export const JOBS_HREF = '#/jobs';

export function viewerHref(mediaId: string, layerId?: string): string {
  return `#/media/${mediaId}${layerId ? `/layers/${layerId}` : ''}`;
}

function currentRoute(): Route {
  const [, mediaId, layerId] = /^#\/media\/([^/]+)(?:\/layers\/([^/]+))?$/.exec(location.hash) ?? [];
  if (mediaId) return { page: 'viewer', mediaId, layerId };
  return { page: location.hash === JOBS_HREF ? 'jobs' : 'library' };
}

export const route = signal(currentRoute());
addEventListener('hashchange', () => (route.value = currentRoute()));

/** Takes effect at once, and adds no step for the Back button. */
export function replaceRoute(href: string): void {
  history.replaceState(null, '', href);
  route.value = currentRoute();
}
