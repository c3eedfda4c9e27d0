import { useEffect, useState } from 'preact/hooks';
import { sendFile } from '../../state/server/sendFile.ts';
import { http } from '../../state/server/server.ts';
import { Failure } from '../../ui/Callout.tsx';
import { Confirm } from '../../ui/Confirm.tsx';
import { Dialog } from '../../ui/Dialog.tsx';
import { Field, submitting } from '../../ui/Field.tsx';
import { formatBytes } from '../../ui/format.ts';
import { ProgressBar } from '../../ui/ProgressBar.tsx';
import { useAction } from '../../ui/useAction.ts';
import { LONGEST_NAME, parseLabels, suggestName } from './uploadFields.ts';

function UploadProgress({ sentBytes, file }: { sentBytes: number; file: File }) {
  const isSent = sentBytes >= file.size;
  return (
    <>
      <ProgressBar label="Upload" done={sentBytes} total={isSent ? 0 : file.size} />
      <small class="muted">
        {isSent ? 'Trying the detector…' : `${formatBytes(sentBytes)} of ${formatBytes(file.size)}`}
      </small>
    </>
  );
}

interface Props {
  file: File;
  onAdded: () => Promise<void>;
  onClose: () => void;
}

/** Closing it cancels the upload. */
export function UploadDialog({ file, onAdded, onClose }: Props) {
  const [typedName, setTypedName] = useState(suggestName(file.name));
  const [labels, setLabels] = useState('');
  const [sentBytes, setSentBytes] = useState(0);
  const [confirming, setConfirming] = useState(false);
  const [abort] = useState(() => new AbortController());
  useEffect(() => () => abort.abort(), []);
  const { busy, failure, run } = useAction();
  const name = typedName.trim();
  const upload = async () => {
    const url = http.urls.detector(name, parseLabels(labels));
    await sendFile(file, { method: 'PUT', url, signal: abort.signal, onSent: setSentBytes });
    await onAdded();
    onClose();
  };
  const uploadUnlessTaken = async () => {
    setSentBytes(0);
    // Someone else may have taken the name since the page opened.
    const taken = (await http.listDetectors()).find((detector) => detector.name === name);
    if (taken?.uploaded) setConfirming(true);
    else await upload();
  };
  return (
    <Dialog title={`Upload ${file.name}`} onClose={onClose}>
      <form class="stack" onSubmit={submitting(() => run(uploadUnlessTaken))}>
        <Field label="Name">
          <input
            required
            autofocus
            maxLength={LONGEST_NAME}
            pattern=" *[\w\-][\w.\-]* *"
            title="Letters, digits, dots, dashes and underscores, with no dot first"
            readOnly={busy}
            value={typedName}
            onInput={(event) => setTypedName(event.currentTarget.value)}
          />
        </Field>
        <Field label="Labels (optional)">
          <textarea
            rows={3}
            placeholder="cat, dog"
            readOnly={busy}
            value={labels}
            onInput={(event) => setLabels(event.currentTarget.value)}
          />
        </Field>
        <small class="muted">
          Most files name their own classes. If this one does not, list them in the order of training, with commas or
          line breaks between.
        </small>
        {busy && <UploadProgress sentBytes={sentBytes} file={file} />}
        <Failure message={failure} />
        <footer class="row">
          <button class="primary" disabled={busy}>
            Upload
          </button>
        </footer>
      </form>
      {confirming && (
        <Confirm
          question={`Replace the detector ${name}?`}
          consequence="Live sources and presets that use it change to this file, and jobs that wait for it fail. This cannot be undone."
          action="Replace"
          onConfirm={() => run(upload)}
          onClose={() => setConfirming(false)}
        />
      )}
    </Dialog>
  );
}
