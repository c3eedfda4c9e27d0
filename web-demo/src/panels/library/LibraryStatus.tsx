import { isLibraryComplete, libraryFailure, refreshLibrary } from '../../state/library/library.ts';
import { Failure } from '../../ui/Callout.tsx';

/** Says why items may be missing, if they may be. */
export function LibraryStatus() {
  if (libraryFailure.value) return <Failure message={libraryFailure.value} onRetry={() => void refreshLibrary()} />;
  return isLibraryComplete.value ? null : <p class="muted">Loading the library…</p>;
}
