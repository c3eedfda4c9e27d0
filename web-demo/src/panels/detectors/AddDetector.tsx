import { useRef, useState } from 'preact/hooks';
import { Icon } from '../../ui/Icon.tsx';
import { DropTarget } from '../library/DropTarget.tsx';
import { UploadDialog } from './UploadDialog.tsx';

export function AddDetector({ onAdded }: { onAdded: () => Promise<void> }) {
  const picker = useRef<HTMLInputElement>(null);
  const [file, setFile] = useState<File>();
  const choose = (input: HTMLInputElement) => {
    setFile(input.files?.[0]);
    // Otherwise choosing the same file again raises no event.
    input.value = '';
  };
  return (
    <>
      <input ref={picker} type="file" accept=".onnx" hidden onChange={(event) => choose(event.currentTarget)} />
      <button type="button" class="primary" onClick={() => picker.current?.click()}>
        <Icon name="upload" /> Upload a detector
      </button>
      <DropTarget hint="Drop an ONNX file to add a detector" onDrop={([dropped]) => setFile(file ?? dropped)} />
      {file && <UploadDialog file={file} onAdded={onAdded} onClose={() => setFile(undefined)} />}
    </>
  );
}
