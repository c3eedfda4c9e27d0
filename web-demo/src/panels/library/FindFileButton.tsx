import { useState } from 'preact/hooks';
import type { Media } from '../../client/index.ts';
import { refreshMedia } from '../../state/library/library.ts';
import { http, isViewOnly } from '../../state/server/server.ts';
import { ServerFileDialog } from './ServerFileDialog.tsx';

/** Links an imported item to its file again, after the file has moved. */
export function FindFileButton({ media }: { media: Media }) {
  const [finding, setFinding] = useState(false);
  if (isViewOnly.value || media.origin !== 'import') return null;
  const link = async (path: string) => {
    await http.linkSource(media.id, path).then(() => refreshMedia(media.id));
    setFinding(false);
  };
  return (
    <>
      <button type="button" onClick={() => setFinding(true)}>
        Find the file
      </button>
      {finding && (
        <ServerFileDialog
          title={`Find ${media.name}`}
          hint="Choose the same file in its new place. Its name may have changed. Results and edits are kept."
          onChoose={link}
          onClose={() => setFinding(false)}
        />
      )}
    </>
  );
}
