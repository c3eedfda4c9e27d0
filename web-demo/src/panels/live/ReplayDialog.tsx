import { useState } from 'preact/hooks';
import { LIBRARY_HREF } from '../../state/browser/route.ts';
import { isLibraryComplete, library } from '../../state/library/library.ts';
import { openSource } from '../../state/live/sources.ts';
import { Dialog } from '../../ui/Dialog.tsx';
import { Field } from '../../ui/Field.tsx';
import { OpenForm } from './OpenForm.tsx';

export function ReplayDialog({ onClose }: { onClose: () => void }) {
  const videos = library.value.filter(({ kind, missing }) => kind === 'video' && !missing);
  const [chosenId, setChosenId] = useState<string>();
  const [loop, setLoop] = useState(true);
  const video = videos.find(({ id }) => id === chosenId) ?? videos[0];
  return (
    <Dialog title="Replay a video" onClose={onClose}>
      {video ? (
        <OpenForm
          suggestedName={video.name.replace(/(?<=.)\.\w+$/, '')}
          action="Start replay"
          open={(name) => openSource({ name, media: video.id, loop })}
        >
          <p class="muted">The server plays it at its natural pace, as if it came from a camera.</p>
          <Field label="Video">
            <select autofocus value={video.id} onChange={(event) => setChosenId(event.currentTarget.value)}>
              {videos.map(({ id, name }) => (
                <option key={id} value={id}>
                  {name}
                </option>
              ))}
            </select>
          </Field>
          <label class="row">
            <input type="checkbox" checked={loop} onChange={() => setLoop(!loop)} />
            Repeat until closed
          </label>
        </OpenForm>
      ) : !isLibraryComplete.value ? (
        <p class="muted">The library has not loaded yet.</p>
      ) : (
        <p>
          There is no video to replay yet. Add one to the <a href={LIBRARY_HREF}>library</a> first.
        </p>
      )}
    </Dialog>
  );
}
