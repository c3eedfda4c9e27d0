interface Props {
  label: string;
  placeholder: string;
  value: string;
  canAsk: boolean;
  onInput: (value: string) => void;
  /** With it, Stop takes the place of Ask. */
  onStop?: () => void;
}

/** A question's input and its button. Ask submits the form around it. */
export function QuestionRow({ label, placeholder, value, canAsk, onInput, onStop }: Props) {
  return (
    <div class="row">
      <input
        class="grow"
        aria-label={label}
        placeholder={placeholder}
        autocomplete="off"
        value={value}
        onInput={(event) => onInput(event.currentTarget.value)}
      />
      {/* Keyed, so that a press on Stop cannot end as a press on Ask. */}
      {onStop ? (
        <button key="stop" type="button" onClick={onStop}>
          Stop
        </button>
      ) : (
        <button key="ask" class="primary" disabled={!canAsk}>
          Ask
        </button>
      )}
    </div>
  );
}
