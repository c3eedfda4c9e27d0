import { drafts } from '../app/drafts.ts';
import { http } from '../app/server.ts';
import type { Media } from '../client/index.ts';
import { ConfirmDelete } from '../ui/ConfirmDelete.tsx';
import { refreshLibrary } from './library.ts';

const CONSEQUENCES: Record<Media['origin'], string> = {
  upload: 'The uploaded copy and its results are deleted. This cannot be undone.',
  import: 'It leaves the library, with its results. The source file stays where it is.',
};

export function DeleteDialog({ media, onClose }: { media: Media; onClose: () => void }) {
  const remove = async (force: boolean) => {
    await http.deleteMedia(media.id, { force });
    drafts.forget(media.id);
    await refreshLibrary();
  };
  return <ConfirmDelete name={media.name} consequence={CONSEQUENCES[media.origin]} remove={remove} onClose={onClose} />;
}
