import type { Signal } from '@preact/signals';
import { useEffect } from 'preact/hooks';
import { Callout } from './Callout.tsx';
import { IconButton } from './Icon.tsx';

const SHOWN_MS = 8000;

export interface Outcome {
  tone: 'info' | 'error';
  text: string;
}

/** Says what an action came to, however the page is scrolled. A failure stays until it is dismissed. */
export function Toast({ outcome }: { outcome: Signal<Outcome | undefined> }) {
  const shown = outcome.value;
  const dismiss = () => (outcome.value = undefined);
  useEffect(() => {
    if (shown?.tone !== 'info') return;
    const timer = setTimeout(dismiss, SHOWN_MS);
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <div class="toast" aria-live="polite">
      {shown && (
        <Callout tone={shown.tone}>
          <p>{shown.text}</p>
          {shown.tone === 'error' && <IconButton icon="close" label="Dismiss" onClick={dismiss} />}
        </Callout>
      )}
    </div>
  );
}
