import { KeptValues } from './kept.ts';

/** Work that is not on the server yet. It outlasts the browser tab, and every tab shows the same. */
export const drafts = new KeptValues(() => localStorage);
/** What this browser tab is looking at. */
export const tabState = new KeptValues(() => sessionStorage);

export function watchDrafts(): void {
  drafts.forgetOld();
  addEventListener('storage', ({ key }) => key !== null && drafts.reload(key));
  addEventListener('beforeunload', (event) => drafts.hasUnstored && event.preventDefault());
}
