import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { sourceHref } from '../../state/browser/route.ts';
import { freeName, LONGEST_NAME } from '../../state/live/sources.ts';
import { Failure } from '../../ui/Callout.tsx';
import { Field, submitting } from '../../ui/Field.tsx';
import { useAction } from '../../ui/useAction.ts';

interface Props {
  suggestedName: string;
  action: string;
  /** Absent while the source cannot be opened. */
  open?: (name: string) => Promise<unknown>;
  /** The fields of this kind of source. */
  children: ComponentChildren;
}

/** Names a new source, opens it, and goes to its page. */
export function OpenForm({ suggestedName, action, open, children }: Props) {
  const [typed, setTyped] = useState<string>();
  const { busy, failure, run } = useAction();
  const name = typed ?? freeName(suggestedName);
  const submit = async () => {
    // Otherwise the suggestion would move on as soon as this name is taken.
    setTyped(name);
    await open?.(name.trim());
    location.hash = sourceHref(name.trim());
  };
  return (
    <form class="stack" onSubmit={submitting(() => run(submit))}>
      {children}
      <Field label="Name">
        <input
          required
          maxLength={LONGEST_NAME}
          value={name}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
      </Field>
      <Failure message={failure} />
      <footer class="row">
        <button class="primary" disabled={busy || !open}>
          {action}
        </button>
      </footer>
    </form>
  );
}
