import { useState } from 'preact/hooks';
import { isViewOnly } from '../../state/server/server.ts';
import type { Workspace } from '../../state/workspace/workspace.ts';
import { Dialog } from '../../ui/Dialog.tsx';
import { Facts } from '../../ui/Facts.tsx';
import { IconButton } from '../../ui/Icon.tsx';
import { useWindowEvent } from '../../ui/useWindowEvent.ts';
import { isTaken, keyName } from './keys.ts';
import { nextStep } from './undo.ts';

const LONG_STEP_FRAMES = 10;

const VIEWING_HELP = {
  'Play or pause': 'Space',
  'Step one frame': '← →',
  [`Step ${LONG_STEP_FRAMES} frames`]: 'Shift ← →',
  'First or last frame': 'Home End',
  'Previous or next track': '↑ ↓',
  'Zoom the timeline': '+ −',
  'Show this list': '?',
};

const EDITING_HELP = {
  'Remove the unsaved mask, or else the selected box': 'Delete',
  'Mark the start or the end of a range': 'I O',
  'Undo the last point, or else your last edit': 'Ctrl Z',
  Redo: 'Ctrl Shift Z',
  'Select a box, or add a point to a mask': 'Click',
  'Exclude an area, or remove a point': 'Alt Click',
  'Draw a box, or move the selected one': 'Drag',
  'Move a crosshair on the focused picture': 'W A S D',
  'Click at the crosshair': 'Enter',
  'Choose a candidate': '1 2 3',
  'Clear the mask and the selection': 'Esc',
};

type Actions = Record<string, (() => unknown) | undefined>;

/** The viewer's keys, and the button that lists them. */
export function Shortcuts(workspace: Workspace) {
  const { playhead, segmenter, review, zoom, sidePanel, unsaved } = workspace;
  const [helping, setHelping] = useState(false);
  useWindowEvent('keydown', (event) => {
    const stepFrames = event.shiftKey ? LONG_STEP_FRAMES : 1;
    const view = review.view.value;
    const viewing: Actions = {
      ' ': () => event.repeat || playhead.togglePlay(),
      ArrowLeft: () => playhead.step(-stepFrames),
      ArrowRight: () => playhead.step(stepFrames),
      Home: () => playhead.seek(0),
      End: () => playhead.seek(playhead.times.lastFrame),
      ArrowUp: view && (() => view.selectNeighbour(-1)),
      ArrowDown: view && (() => view.selectNeighbour(1)),
      Escape: () => {
        unsaved.dropMask();
        view?.select(undefined);
      },
      '+': () => zoom.in(),
      '=': () => zoom.in(),
      '-': () => zoom.out(),
      '?': () => setHelping(true),
    };
    // A held key would run on from the unsaved mask into what is stored.
    const once = (action: () => unknown) => () => event.repeat || action();
    const remove = once(() =>
      unsaved.areShown.value ? unsaved.dropShown() : sidePanel.editsObjects.value && review.deleteSelectedObject(),
    );
    const choose = (rank: number) => () => unsaved.shownMask.value && segmenter.choose(rank);
    const editing: Actions = {
      Delete: remove,
      Backspace: remove,
      i: () => review.mark('first', playhead.wantedFrame.value),
      o: () => review.mark('last', playhead.wantedFrame.value),
      'Ctrl+z': once(() => nextStep(workspace, event.shiftKey ? 'redo' : 'undo')?.take()),
      'Ctrl+y': once(() => nextStep(workspace, 'redo')?.take()),
      '1': choose(0),
      '2': choose(1),
      '3': choose(2),
    };
    const action = (isViewOnly.value ? viewing : { ...viewing, ...editing })[keyName(event)];
    if (!action || isTaken(event)) return;
    event.preventDefault();
    action();
  });
  const help = isViewOnly.value ? VIEWING_HELP : { ...VIEWING_HELP, ...EDITING_HELP };
  const keycaps = (keys: string) => keys.split(' ').map((key) => <kbd key={key}>{key}</kbd>);
  return (
    <>
      <IconButton icon="keyboard" label="Keyboard shortcuts" onClick={() => setHelping(true)} />
      {helping && (
        <Dialog title="Keyboard shortcuts" onClose={() => setHelping(false)}>
          <Facts rows={Object.fromEntries(Object.entries(help).map(([action, keys]) => [action, keycaps(keys)]))} />
        </Dialog>
      )}
    </>
  );
}
