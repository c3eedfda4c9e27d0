import type { Layer } from '../../client/index.ts';
import { isStopped } from '../../state/review/defaultLayer.ts';
import { isViewOnly, socket } from '../../state/server/server.ts';
import { Callout, Failure } from '../../ui/Callout.tsx';
import { formatCount } from '../../ui/format.ts';
import { useAction } from '../../ui/useAction.ts';

/** For a layer whose work stopped part-way. */
export function IncompleteNotice({ layer, onContinued }: { layer: Layer; onContinued: () => Promise<void> }) {
  const { busy, failure, run } = useAction();
  if (!layer.incomplete || !isStopped(layer) || layer.stale) return null;
  const { done, total } = layer.incomplete;
  const goOn = () => run(() => socket.request('layer.continue', { layer: layer.id }).then(onContinued));
  return (
    <Callout tone="warning">
      <p>{`This layer is incomplete: its work stopped after ${done.toLocaleString()} of ${formatCount(total, 'frame')}.`}</p>
      {!isViewOnly.value && (
        <button type="button" disabled={busy} onClick={goOn}>
          Continue
        </button>
      )}
      <Failure message={failure} />
    </Callout>
  );
}
