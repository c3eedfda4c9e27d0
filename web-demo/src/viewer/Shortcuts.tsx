import { useState } from 'preact/hooks';
import type { Playhead } from '../player/playhead.ts';
import type { Segmenter } from '../segment/segmenter.ts';
import { Dialog } from '../ui/Dialog.tsx';
import { Facts } from '../ui/Facts.tsx';
import { IconButton } from '../ui/Icon.tsx';
import { useWindowEvent } from '../ui/useWindowEvent.ts';

const LONG_STEP_FRAMES = 10;

const HELP = {
  'Play or pause': 'Space',
  'Step one frame': '← →',
  [`Step ${LONG_STEP_FRAMES} frames`]: 'Shift ← →',
  'First or last frame': 'Home End',
  'Add a point': 'Click',
  'Exclude an area, or remove a point': 'Alt Click',
  'Draw a box': 'Drag',
  'Move a crosshair on the focused picture': 'W A S D',
  'Click at the crosshair': 'Enter',
  'Choose a candidate': '1 2 3',
  'Clear the mask': 'Esc',
  'Show this list': '?',
};

/** Whether the browser or the focused control has its own use for the key. */
function isTaken(event: KeyboardEvent): boolean {
  if (event.ctrlKey || event.metaKey || event.altKey) return true;
  const owners = `dialog, textarea, input:not([type=range])${event.key === ' ' ? ', button' : ''}`;
  return event.target instanceof Element && event.target.closest(owners) !== null;
}

/** The viewer's keys, and the button that lists them. */
export function Shortcuts({ playhead, segmenter }: { playhead: Playhead; segmenter: Segmenter }) {
  const [helping, setHelping] = useState(false);
  useWindowEvent('keydown', (event) => {
    const stepFrames = event.shiftKey ? LONG_STEP_FRAMES : 1;
    const actions: Record<string, () => void> = {
      ' ': () => event.repeat || playhead.togglePlay(),
      ArrowLeft: () => playhead.step(-stepFrames),
      ArrowRight: () => playhead.step(stepFrames),
      Home: () => playhead.seek(0),
      End: () => playhead.seek(playhead.times.lastFrame),
      Escape: () => segmenter.clear(),
      '1': () => segmenter.choose(0),
      '2': () => segmenter.choose(1),
      '3': () => segmenter.choose(2),
      '?': () => setHelping(true),
    };
    const action = actions[event.key];
    if (!action || isTaken(event)) return;
    event.preventDefault();
    action();
  });
  const keycaps = (keys: string) => keys.split(' ').map((key) => <kbd key={key}>{key}</kbd>);
  return (
    <>
      <IconButton icon="keyboard" label="Keyboard shortcuts" onClick={() => setHelping(true)} />
      {helping && (
        <Dialog title="Keyboard shortcuts" onClose={() => setHelping(false)}>
          <Facts rows={Object.fromEntries(Object.entries(HELP).map(([action, keys]) => [action, keycaps(keys)]))} />
        </Dialog>
      )}
    </>
  );
}
