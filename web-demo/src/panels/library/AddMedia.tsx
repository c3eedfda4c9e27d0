import { useRef, useState } from 'preact/hooks';
import { viewerHref } from '../../state/browser/route.ts';
import { refreshMedia } from '../../state/library/library.ts';
import { uploadFiles } from '../../state/library/uploads.ts';
import { http } from '../../state/server/server.ts';
import { Icon } from '../../ui/Icon.tsx';
import { ServerFileDialog } from './ServerFileDialog.tsx';

async function importAndOpen(path: string): Promise<void> {
  const media = await http.importMedia(path);
  await refreshMedia(media.id);
  location.hash = viewerHref(media.id);
}

export function AddMedia() {
  const picker = useRef<HTMLInputElement>(null);
  const [importing, setImporting] = useState(false);
  const upload = (input: HTMLInputElement) => {
    uploadFiles([...(input.files ?? [])]);
    // Otherwise choosing the same file again raises no event.
    input.value = '';
  };
  return (
    <div class="row wrap">
      {/* No `accept`: the server goes by content, whatever the file is called. */}
      <input ref={picker} type="file" multiple hidden onChange={(event) => upload(event.currentTarget)} />
      <button type="button" class="primary" onClick={() => picker.current?.click()}>
        <Icon name="upload" /> Upload files
      </button>
      <button type="button" onClick={() => setImporting(true)}>
        <Icon name="folder" /> Import from server
      </button>
      {importing && (
        <ServerFileDialog
          title="Import from server"
          hint="Files are read where they are, without a copy."
          onChoose={importAndOpen}
          onClose={() => setImporting(false)}
        />
      )}
    </div>
  );
}
