import type { Signal } from '@preact/signals';
import type { ComponentChildren } from 'preact';

interface Props {
  tone: 'info' | 'warning' | 'error';
  children: ComponentChildren;
}

export function Callout({ tone, children }: Props) {
  return (
    <div class={`callout ${tone}`} role={tone === 'error' ? 'alert' : 'status'}>
      {children}
    </div>
  );
}

/** Shows a signal's message, if it has one, until the user clears it. */
export function DismissibleCallout({ tone, message }: { tone: Props['tone']; message: Signal<string | undefined> }) {
  if (!message.value) return null;
  return (
    <Callout tone={tone}>
      <p>{message.value}</p>
      <button type="button" onClick={() => (message.value = undefined)}>
        Dismiss
      </button>
    </Callout>
  );
}

export function Failure({ message, onRetry }: { message: string | undefined; onRetry?: () => void }) {
  if (message === undefined) return null;
  return (
    <Callout tone="error">
      <p>{message}</p>
      {onRetry && (
        <button type="button" onClick={onRetry}>
          Try again
        </button>
      )}
    </Callout>
  );
}
