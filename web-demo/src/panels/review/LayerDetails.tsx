import { useState } from 'preact/hooks';
import type { Layer } from '../../client/index.ts';
import type { Review } from '../../state/review/review.ts';
import { isViewOnly, socket } from '../../state/server/server.ts';
import { CommitField } from '../../ui/CommitField.tsx';
import { ConfirmDelete } from '../../ui/ConfirmDelete.tsx';
import { Facts } from '../../ui/Facts.tsx';
import { formatDate } from '../../ui/format.ts';
import { analysisSettingsOf, describeSettings } from '../analyze/describe.ts';

const SHORT_REVISION_LETTERS = 10;

export function LayerDetails({ layer, review }: { layer: Layer; review: Review }) {
  const [deleting, setDeleting] = useState(false);
  const { id, model } = layer;
  const settings = analysisSettingsOf(layer);
  const rename = (name: string) =>
    review.attempt(() => socket.request('layer.rename', { layer: id, name }).then(review.layers.refresh));
  const rows = {
    Made: formatDate(layer.created_at),
    Model: model && `${model.name}, ${model.precision}`,
    'Model revision': model?.revision?.slice(0, SHORT_REVISION_LETTERS),
    Range: settings && `${settings.first} – ${settings.last}`,
  };
  return (
    <section class="stack" aria-label="Layer details">
      <h2>Layer</h2>
      <CommitField label="Layer name" value={layer.name} disabled={isViewOnly.value} onCommit={rename} />
      {settings && <p class="muted">{describeSettings(settings)}</p>}
      <Facts rows={rows} />
      {!isViewOnly.value && (
        <button type="button" onClick={() => setDeleting(true)}>
          Delete layer
        </button>
      )}
      {deleting && (
        <ConfirmDelete
          name={layer.name}
          consequence="Its results and their edits are deleted. This cannot be undone."
          remove={(force) => socket.request('layer.delete', { layer: id, force })}
          onClose={() => setDeleting(false)}
        />
      )}
    </section>
  );
}
