import type { Media } from '../../client/index.ts';
import { drafts } from '../../state/browser/drafts.ts';
import { refreshMedia } from '../../state/library/library.ts';
import { http } from '../../state/server/server.ts';
import { ConfirmDelete } from '../../ui/ConfirmDelete.tsx';

const CONSEQUENCES: Record<Media['origin'], string> = {
  upload: 'The uploaded copy and its results are deleted. This cannot be undone.',
  import: 'It leaves the library, with its results. The source file stays where it is.',
};

export function DeleteDialog({ media, onClose }: { media: Media; onClose: () => void }) {
  const remove = async (force: boolean) => {
    await http.deleteMedia(media.id, { force });
    drafts.forget(media.id);
    await refreshMedia(media.id);
  };
  return <ConfirmDelete name={media.name} consequence={CONSEQUENCES[media.origin]} remove={remove} onClose={onClose} />;
}
