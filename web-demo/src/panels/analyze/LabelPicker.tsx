import { useId, useState } from 'preact/hooks';
import { Field } from '../../ui/Field.tsx';
import { Icon } from '../../ui/Icon.tsx';

interface Props {
  /** Empty if the detector's labels are unknown. The server then checks what is typed. */
  known: string[];
  chosen: string[];
  onChange: (chosen: string[]) => void;
}

export function LabelPicker({ known, chosen, onChange }: Props) {
  const listId = useId();
  const [complaint, setComplaint] = useState<string>();
  const complain = (input: HTMLInputElement, typed?: string) => {
    const message = typed && `The detector has no label “${typed}”. Choose one from the list.`;
    // This also holds the form back, so that a misspelt label is not taken for "everything".
    input.setCustomValidity(message ?? '');
    setComplaint(message);
  };
  const add = (input: HTMLInputElement) => {
    const typed = input.value.trim();
    const label = known.length > 0 ? known.find((name) => name.toLowerCase() === typed.toLowerCase()) : typed;
    complain(input, label ? undefined : typed);
    if (!label) return;
    input.value = '';
    if (!chosen.includes(label)) onChange([...chosen, label]);
  };
  const addOnEnter = (event: KeyboardEvent & { currentTarget: HTMLInputElement }) => {
    if (event.key !== 'Enter' || !event.currentTarget.value) return;
    event.preventDefault();
    add(event.currentTarget);
  };
  return (
    <div class="label-picker">
      <Field label="Look for">
        <input
          list={listId}
          placeholder={chosen.length > 0 ? 'Add a label' : 'Everything, or type a label'}
          onInput={(event) => complain(event.currentTarget)}
          onBlur={(event) => add(event.currentTarget)}
          onChange={(event) => add(event.currentTarget)}
          onKeyDown={addOnEnter}
        />
      </Field>
      <datalist id={listId}>
        {known.toSorted().map((label) => (
          <option key={label} value={label} />
        ))}
      </datalist>
      <div class="chips">
        {chosen.map((label) => (
          <button
            key={label}
            type="button"
            aria-label={`Remove ${label}`}
            onClick={() => onChange(chosen.filter((other) => other !== label))}
          >
            {label}
            <Icon name="close" />
          </button>
        ))}
        {complaint && (
          <small class="error-text" role="alert">
            {complaint}
          </small>
        )}
      </div>
    </div>
  );
}
