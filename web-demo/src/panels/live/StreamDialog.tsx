import { useState } from 'preact/hooks';
import { openSource } from '../../state/live/sources.ts';
import { Dialog } from '../../ui/Dialog.tsx';
import { Field } from '../../ui/Field.tsx';
import { OpenForm } from './OpenForm.tsx';

export function StreamDialog({ onClose }: { onClose: () => void }) {
  const [url, setUrl] = useState('');
  return (
    <Dialog title="Add an RTSP camera" onClose={onClose}>
      <OpenForm suggestedName="Stream" action="Add camera" open={(name) => openSource({ name, url: url.trim() })}>
        <p class="muted">
          The server watches it until you close it, and again after a restart. Its host must be listed under{' '}
          <code>live_hosts</code> in the server's settings.
        </p>
        <Field label="Address">
          <input
            required
            autofocus
            inputMode="url"
            autocomplete="off"
            autocapitalize="off"
            spellcheck={false}
            placeholder="rtsp://user:password@host/stream"
            value={url}
            onInput={(event) => setUrl(event.currentTarget.value)}
          />
        </Field>
      </OpenForm>
    </Dialog>
  );
}
