import { type ReadonlySignal, useSignalEffect } from '@preact/signals';
import { connection, socket } from '../../state/server/server.ts';
import { afterDwell } from './afterDwell.ts';

/** Longer than the gap between repeats of a held arrow key. */
const DWELL_MS = 150;

/** Has the server encode the frame that the user stopped on, ahead of a click. */
export function usePrepare(media: string, restingFrame: ReadonlySignal<number | null>): void {
  useSignalEffect(() => {
    const frame = restingFrame.value;
    if (frame === null || connection.value !== 'open') return;
    return afterDwell(DWELL_MS, (signal) => socket.request('prepare', { media, frame, slot: 'prepare' }, { signal }));
  });
}
