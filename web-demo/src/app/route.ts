import { signal } from '@preact/signals';

export type Route = { page: 'library' } | { page: 'viewer'; mediaId: string };

export const LIBRARY_HREF = '#/';

export function viewerHref(mediaId: string): string {
  return `#/media/${mediaId}`;
}

function currentRoute(): Route {
  const mediaId = /^#\/media\/([^/]+)$/.exec(location.hash)?.[1];
  return mediaId ? { page: 'viewer', mediaId } : { page: 'library' };
}

export const route = signal(currentRoute());
addEventListener('hashchange', () => (route.value = currentRoute()));
