import { type Upload, uploads } from '../../state/library/uploads.ts';
import { Failure } from '../../ui/Callout.tsx';
import { formatBytes } from '../../ui/format.ts';
import { IconButton } from '../../ui/Icon.tsx';
import { ProgressBar } from '../../ui/ProgressBar.tsx';
import { useWindowEvent } from '../../ui/useWindowEvent.ts';

function UploadProgress({ upload: { file, sentBytes } }: { upload: Upload }) {
  const sent = sentBytes.value;
  if (sent === undefined) return <p class="muted">Waiting…</p>;
  const isIndexing = sent >= file.size;
  return (
    <>
      <ProgressBar label={`Uploading ${file.name}`} done={sent} total={isIndexing ? 0 : file.size} />
      <p class="muted numeric">{isIndexing ? 'Indexing…' : `${formatBytes(sent)} of ${formatBytes(file.size)}`}</p>
    </>
  );
}

function UploadItem({ upload }: { upload: Upload }) {
  const failure = upload.failure.value;
  return (
    <li class="stack">
      <div class="row">
        <strong class="grow ellipsis">{upload.file.name}</strong>
        <IconButton icon="close" label={failure ? 'Dismiss' : 'Cancel upload'} onClick={() => upload.dismiss()} />
      </div>
      {failure ? <Failure message={failure} /> : <UploadProgress upload={upload} />}
    </li>
  );
}

export function UploadList() {
  useWindowEvent('beforeunload', (event) => {
    if (uploads.value.some((upload) => !upload.failure.value)) event.preventDefault();
  });
  return (
    <ul class="uploads" aria-label="Uploads">
      {uploads.value.map((upload) => (
        <UploadItem key={upload} upload={upload} />
      ))}
    </ul>
  );
}
