import { useState } from 'preact/hooks';
import type { Detector } from '../../client/index.ts';
import { http, isViewOnly } from '../../state/server/server.ts';
import { Confirm } from '../../ui/Confirm.tsx';
import { formatCount } from '../../ui/format.ts';
import { IconButton } from '../../ui/Icon.tsx';

const MOST_LABELS_IN_VIEW = 12;

function Labels({ labels }: { labels: string[] }) {
  if (labels.length === 0) return <p class="muted">The server cannot read its files at present.</p>;
  const list = <p class="muted">Finds {labels.join(', ')}</p>;
  if (labels.length <= MOST_LABELS_IN_VIEW) return list;
  return (
    <details>
      <summary>{formatCount(labels.length, 'label')}</summary>
      {list}
    </details>
  );
}

export function DetectorCard({ detector, onDeleted }: { detector: Detector; onDeleted: () => Promise<void> }) {
  const [deleting, setDeleting] = useState(false);
  const { name, kind, labels } = detector;
  return (
    <li class="detector-card stack" aria-label={name}>
      <div class="row">
        <strong class="grow">{name}</strong>
        {detector.default && <span class="tag done">Default</span>}
        <span class="tag">{kind.toUpperCase()}</span>
        {detector.uploaded && !isViewOnly.value && (
          <IconButton icon="trash" label={`Delete ${name}`} onClick={() => setDeleting(true)} />
        )}
      </div>
      <Labels labels={labels} />
      {deleting && (
        <Confirm
          question={`Delete the detector ${name}?`}
          consequence="Live sources, presets and waiting jobs that use it stop working. Its results are kept. This cannot be undone."
          action="Delete"
          onConfirm={() => http.deleteDetector(name).finally(() => void onDeleted())}
          onClose={() => setDeleting(false)}
        />
      )}
    </li>
  );
}
