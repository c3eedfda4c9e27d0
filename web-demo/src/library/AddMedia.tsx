import { useRef, useState } from 'preact/hooks';
import { Icon } from '../ui/Icon.tsx';
import { ImportDialog } from './ImportDialog.tsx';
import { uploadFiles } from './uploads.ts';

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
      {importing && <ImportDialog onClose={() => setImporting(false)} />}
    </div>
  );
}
