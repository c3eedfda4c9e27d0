import { type ReadonlySignal, useComputed, useSignal, useSignalEffect } from '@preact/signals';
import type { Mask, Position } from '../../client/index.ts';
import { socket } from '../../state/server/server.ts';
import { afterDwell } from './afterDwell.ts';

const DWELL_MS = 40;

/** The mask that a click at `target` would give. Without a target there is none. */
export function useHoverPreview(
  media: string,
  restingFrame: ReadonlySignal<number | null>,
  target: ReadonlySignal<Position | undefined>,
): ReadonlySignal<Mask | undefined> {
  const preview = useSignal<{ frame: number; mask: Mask } | undefined>(undefined);
  useSignalEffect(() => {
    const [frame, position] = [restingFrame.value, target.value];
    if (frame === null || !position) {
      preview.value = undefined;
      return;
    }
    const fields = { media, frame, points: [{ ...position, label: 1 as const }], slot: 'hover' };
    const onEvent = (mask: Mask) => (preview.value = { frame, mask });
    return afterDwell(DWELL_MS, (signal) => socket.request('suggest', fields, { onEvent, signal }));
  });
  return useComputed(() =>
    target.value && preview.value?.frame === restingFrame.value ? preview.value.mask : undefined,
  );
}
