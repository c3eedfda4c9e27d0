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
