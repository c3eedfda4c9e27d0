import type { ComponentChildren } from 'preact';

/** A control under its name. */
export function Field({ label, children }: { label: string; children: ComponentChildren }) {
  return (
    <label class="field">
      <span>{label}</span>
      {children}
    </label>
  );
}

interface NumberProps {
  label: string;
  value: number | undefined;
  onInput: (value: number | undefined) => void;
  min: number;
  max?: number;
  required?: boolean;
  placeholder?: string;
}

/** A whole number; undefined while empty. */
export function NumberField({ label, value, onInput, ...rest }: NumberProps) {
  return (
    <Field label={label}>
      <input
        type="number"
        value={value ?? ''}
        onInput={({ currentTarget: input }) => onInput(input.value === '' ? undefined : input.valueAsNumber)}
        {...rest}
      />
    </Field>
  );
}

interface ScoreProps {
  label: string;
  value: number;
  onInput: (value: number) => void;
  /** When the user lets go. */
  onCommit?: (value: number) => void;
}

export function ScoreSlider({ label, value, onInput, onCommit }: ScoreProps) {
  return (
    <label class="score-slider row">
      <span class="muted">{label}</span>
      <input
        class="grow"
        type="range"
        aria-label={label}
        max={1}
        step={0.01}
        value={value}
        onInput={(event) => onInput(event.currentTarget.valueAsNumber)}
        onChange={(event) => onCommit?.(event.currentTarget.valueAsNumber)}
      />
      <span class="numeric">{value.toFixed(2)}</span>
    </label>
  );
}

/** An `onSubmit` that stays on the page. */
export function submitting(action: () => void): (event: Event) => void {
  return (event) => {
    event.preventDefault();
    action();
  };
}
