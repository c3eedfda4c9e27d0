import { useState } from 'preact/hooks';
import { Field } from './Field.tsx';

interface Props {
  label: string;
  value: string;
  onCommit: (text: string) => Promise<unknown>;
  placeholder?: string;
  list?: string;
  inputMode?: 'decimal';
  disabled?: boolean;
}

/** Shows a value from the server, and sends a new one on Enter or on leaving. Esc gives up. */
export function CommitField({ label, value, onCommit, ...rest }: Props) {
  const [typed, setTyped] = useState<string>();
  const commit = async (text: string) => {
    if (typed !== undefined && text !== value) await onCommit(text);
    setTyped(undefined);
  };
  return (
    <Field label={label}>
      <input
        value={typed ?? value}
        onInput={(event) => setTyped(event.currentTarget.value)}
        onKeyDown={({ key, currentTarget: input, isComposing }) => {
          if (isComposing) return;
          if (key === 'Escape') input.value = value;
          if (key === 'Escape' || key === 'Enter') input.blur();
        }}
        onBlur={(event) => void commit(event.currentTarget.value.trim())}
        {...rest}
      />
    </Field>
  );
}
