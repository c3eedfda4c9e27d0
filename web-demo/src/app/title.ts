import { effect } from '@preact/signals';
import { type Route, route } from '../state/browser/route.ts';
import { findMedia } from '../state/library/library.ts';

const PAGE_NAMES = { library: 'Library', wall: 'Live', jobs: 'Jobs', detectors: 'Detectors' };

function nameOf(shown: Route): string | undefined {
  if (shown.page === 'viewer') return findMedia(shown.mediaId)?.name;
  return shown.page === 'source' ? shown.name : PAGE_NAMES[shown.page];
}

/** Tells tabs, and steps in the history, apart. */
export function watchTitle(): void {
  effect(() => {
    document.title = [nameOf(route.value), 'Framewire'].filter(Boolean).join(' · ');
  });
}
