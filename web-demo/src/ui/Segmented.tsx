import type { Signal } from '@preact/signals';

interface Props<Value> {
  label: string;
  choices: readonly { value: Value; name: string }[];
  chosen: Signal<Value>;
}

/** A row of buttons, of which one is pressed. */
export function Segmented<Value>({ label, choices, chosen }: Props<Value>) {
  return (
    <div class="segmented" role="group" aria-label={label}>
      {choices.map(({ value, name }) => (
        <button key={name} type="button" aria-pressed={chosen.value === value} onClick={() => (chosen.value = value)}>
          {name}
        </button>
      ))}
    </div>
  );
}
