import { useSignal } from '@preact/signals';
import { useMemo } from 'preact/hooks';
import type { Prompt } from '../../client/index.ts';
import { follow } from '../../state/live/following.ts';
import { capturePress, type PictureSize } from '../../state/player/pointer.ts';
import type { Action } from '../../ui/useAction.ts';
import { Gestures } from '../segment/gestures.ts';
import { PromptMarks } from '../segment/PromptMarks.tsx';
import '../segment/segment.css';

interface Props {
  name: string;
  picture: PictureSize;
  run: Action['run'];
}

/** Lies over the picture: a click or a drawn box starts a followed mask. */
export function FollowLayer({ name, picture, run }: Props) {
  // Shown until the server has found the mask, which takes a while.
  const pending = useSignal<Prompt | undefined>(undefined);
  const gestures = useMemo(() => {
    const send = (prompt: Prompt) => {
      if (pending.value) return;
      pending.value = prompt;
      run(() => follow(name, prompt).finally(() => (pending.value = undefined)));
    };
    return new Gestures(picture, {
      startPress: capturePress,
      click: (at) => send({ points: [{ ...at, label: 1 }] }),
      drawBox: (box) => send({ box }),
    });
  }, [name, picture.width, picture.height]);
  return (
    <div
      class="pointer-layer"
      role="application"
      aria-label="Picture. W, A, S and D move a crosshair; Enter follows the object under it."
      aria-busy={pending.value !== undefined}
      tabIndex={0}
      {...gestures.handlers}
    >
      <PromptMarks
        media={picture}
        points={pending.value?.points}
        box={gestures.draggedBox.value ?? pending.value?.box}
        crosshair={gestures.crosshair.value}
      />
    </div>
  );
}
