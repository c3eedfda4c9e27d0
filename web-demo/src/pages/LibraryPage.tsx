import { useState } from 'preact/hooks';
import type { Media } from '../client/index.ts';
import { AnalyzeDialog } from '../panels/analyze/AnalyzeDialog.tsx';
import { AddMedia } from '../panels/library/AddMedia.tsx';
import { DeleteDialog } from '../panels/library/DeleteDialog.tsx';
import '../panels/library/library.css';
import { LibraryStatus } from '../panels/library/LibraryStatus.tsx';
import { MediaGrid } from '../panels/library/MediaGrid.tsx';
import { isLibraryComplete, library } from '../state/library/library.ts';
import { isViewOnly } from '../state/server/server.ts';
import { Icon } from '../ui/Icon.tsx';

function EmptyLibrary() {
  if (isViewOnly.value) return <p class="empty-page centred muted">The library is empty.</p>;
  return (
    <section class="empty-page centred">
      <Icon name="upload" />
      <h2>Drop a video or a photo here</h2>
      <p>Then analyze it to find and track objects, or click one to cut it out.</p>
      <p class="muted">
        Any self-contained video that FFmpeg reads, and JPEG, PNG, WebP, GIF, TIFF, BMP, HEIC and AVIF pictures.
        Animated pictures become videos.
      </p>
    </section>
  );
}

export function LibraryPage() {
  const [toDelete, setToDelete] = useState<Media>();
  const [toAnalyze, setToAnalyze] = useState<Media>();
  return (
    <main class="page stack">
      <div class="row wrap">
        <h1 class="grow">Library</h1>
        {!isViewOnly.value && <AddMedia />}
      </div>
      <LibraryStatus />
      {isLibraryComplete.value && library.value.length === 0 ? (
        <EmptyLibrary />
      ) : (
        <MediaGrid onAnalyze={setToAnalyze} onDelete={setToDelete} />
      )}
      {toAnalyze && <AnalyzeDialog media={toAnalyze} onClose={() => setToAnalyze(undefined)} />}
      {toDelete && <DeleteDialog media={toDelete} onClose={() => setToDelete(undefined)} />}
    </main>
  );
}
