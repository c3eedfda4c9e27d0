import { useState } from 'preact/hooks';
import { http } from '../app/server.ts';
import { hasCode, type Media } from '../client/index.ts';
import { Failure } from '../ui/Callout.tsx';
import { Dialog } from '../ui/Dialog.tsx';
import { useAction } from '../ui/useAction.ts';
import { refreshLibrary } from './library.ts';

const CONSEQUENCES: Record<Media['origin'], string> = {
  upload: 'The uploaded copy and its results are deleted. This cannot be undone.',
  import: 'It leaves the library, with its results. The source file stays where it is.',
};

export function DeleteDialog({ media, onClose }: { media: Media; onClose: () => void }) {
  // The server objects once if work would be lost; the user may then insist.
  const [force, setForce] = useState(false);
  const { busy, failure, run } = useAction();
  const remove = async () => {
    try {
      await http.deleteMedia(media.id, { force });
    } catch (error) {
      if (hasCode(error, 'conflict')) setForce(true);
      throw error;
    }
    await refreshLibrary();
    onClose();
  };
  return (
    <Dialog title={`Delete ${media.name}?`} onClose={onClose}>
      <p class="muted">{CONSEQUENCES[media.origin]}</p>
      <Failure message={failure} />
      <footer class="row">
        <button type="button" onClick={onClose}>
          Keep
        </button>
        <button type="button" class="danger" onClick={() => busy || run(remove)}>
          {force ? 'Delete anyway' : 'Delete'}
        </button>
      </footer>
    </Dialog>
  );
}
