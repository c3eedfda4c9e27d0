import { useLayoutEffect, useRef } from 'preact/hooks';
import type { ExportOptions } from '../../client/index.ts';
import { Callout } from '../../ui/Callout.tsx';
import { Icon } from '../../ui/Icon.tsx';
import type { Format } from './formats.ts';
import type { Refusal } from './startExport.ts';

export type Progress = 'checking' | 'started' | Refusal;

const PROGRESS_TEXTS = { checking: 'Checking…', started: 'It downloads when it is ready' };

interface Props extends Format {
  /** Only of the format that was chosen last. */
  progress?: Progress;
  onChoose: (options?: ExportOptions) => void;
}

export function FormatRow({ name, holds, progress, onChoose }: Props) {
  const row = useRef<HTMLLIElement>(null);
  const refusal = typeof progress === 'object' ? progress : undefined;
  useLayoutEffect(() => refusal && row.current?.scrollIntoView({ block: 'nearest' }), [refusal]);
  return (
    <li ref={row}>
      <button type="button" class="format" onClick={() => progress === 'checking' || onChoose()}>
        <strong>{name}</strong>
        <span class="muted grow">{typeof progress === 'string' ? PROGRESS_TEXTS[progress] : holds}</span>
        <Icon name="download" />
      </button>
      {refusal && (
        <Callout tone="error">
          <p>{refusal.message}</p>
          {refusal.canSkipBoxes && (
            <button type="button" onClick={() => onChoose({ boxes: 'skip' })}>
              Export without them
            </button>
          )}
        </Callout>
      )}
    </li>
  );
}
