import { useEffect, useState } from 'preact/hooks';
import type { ImportEntry, ImportListing } from '../../client/index.ts';
import { http } from '../../state/server/server.ts';
import { Failure } from '../../ui/Callout.tsx';
import { Dialog } from '../../ui/Dialog.tsx';
import { formatBytes } from '../../ui/format.ts';
import { Icon, IconButton } from '../../ui/Icon.tsx';
import { ProgressBar } from '../../ui/ProgressBar.tsx';
import { useAction } from '../../ui/useAction.ts';

function NoEntries({ path }: ImportListing) {
  if (path !== null) return <p class="muted">This folder is empty.</p>;
  return (
    <p>
      No folders are shared yet. List them under <code>import_folders</code> in the server's settings, and restart it.
    </p>
  );
}

interface Props {
  title: string;
  hint: string;
  onChoose: (path: string) => Promise<void>;
  onClose: () => void;
}

/** Chooses a file in the folders that the server shares. */
export function ServerFileDialog({ title, hint, onChoose, onClose }: Props) {
  const [listing, setListing] = useState<ImportListing>();
  const { busy, failure, run } = useAction();
  const browse = (path?: string) => run(async () => setListing(await http.listImports(path)));
  const choose = ({ kind, path }: ImportEntry) => {
    if (busy) return;
    if (kind === 'folder') browse(path);
    else run(() => onChoose(path));
  };
  useEffect(() => browse(), []);

  return (
    <Dialog title={title} onClose={onClose}>
      <p class="muted">{hint}</p>
      {listing?.path && (
        <div class="row">
          <IconButton icon="back" label="Parent folder" onClick={() => browse(listing.parent ?? undefined)} />
          <code class="grow">{listing.path}</code>
        </div>
      )}
      {listing?.entries.length === 0 && <NoEntries {...listing} />}
      <ul class="import-entries">
        {listing?.entries.map((entry) => (
          <li key={entry.path}>
            <button type="button" onClick={() => choose(entry)}>
              <Icon name={entry.kind} />
              <span class="grow ellipsis">{entry.name}</span>
              {entry.bytes !== undefined && <span class="muted numeric">{formatBytes(entry.bytes)}</span>}
            </button>
          </li>
        ))}
      </ul>
      {busy && <ProgressBar label="Working" done={0} total={0} />}
      <Failure message={failure} />
    </Dialog>
  );
}
