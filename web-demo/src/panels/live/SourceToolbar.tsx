import { useState } from 'preact/hooks';
import { LIVE_HREF } from '../../state/browser/route.ts';
import { findCamera } from '../../state/camera/cameras.ts';
import { closeSource, updateSource } from '../../state/live/sources.ts';
import { isViewOnly } from '../../state/server/server.ts';
import { Confirm } from '../../ui/Confirm.tsx';
import { Icon } from '../../ui/Icon.tsx';
import type { SourceParts } from './sourceParts.ts';
import { SourceState } from './SourceState.tsx';
import { describeKind } from './status.ts';

function Controls({ source: { name, kind, state, record }, run }: SourceParts) {
  const [confirming, setConfirming] = useState(false);
  const camera = findCamera(name);
  const close = () => {
    camera?.stop();
    // A stream's address and someone else's camera are not ours to bring back.
    if (camera || kind === 'replay') run(() => closeSource(name));
    else setConfirming(true);
  };
  const isClosing = state === 'closing';
  return (
    <div class="row">
      <button type="button" disabled={isClosing} onClick={() => run(() => updateSource(name, { record: !record }))}>
        <span class={`record-mark ${record ? 'stop' : ''}`} />
        {record ? 'Stop recording' : 'Record'}
      </button>
      <button type="button" disabled={isClosing} onClick={close}>
        {camera ? 'Stop camera' : 'Close'}
      </button>
      {confirming && (
        <Confirm
          question={`Close ${name}?`}
          consequence="It stops for everyone, and cannot be opened again from here. Recordings are kept."
          action="Close source"
          onConfirm={() => closeSource(name)}
          onClose={() => setConfirming(false)}
        />
      )}
    </div>
  );
}

export function SourceToolbar(parts: SourceParts) {
  const { source } = parts;
  return (
    <div class="source-toolbar row wrap">
      <div class="source-title row">
        <a href={LIVE_HREF} aria-label="All sources" title="All sources">
          <Icon name="back" />
        </a>
        <h1 class="ellipsis">{source.name}</h1>
        <SourceState source={source} />
        <span class="grow muted ellipsis">{describeKind(source)}</span>
      </div>
      {!isViewOnly.value && <Controls {...parts} />}
    </div>
  );
}
