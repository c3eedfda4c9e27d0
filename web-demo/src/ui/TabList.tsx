interface Props<Name> {
  label: string;
  names: Name[];
  chosen: Name;
  onChoose: (name: Name) => void;
}

const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

export function TabList<Name extends string>({ label, names, chosen, onChoose }: Props<Name>) {
  const step = (event: KeyboardEvent & { currentTarget: Element }) => {
    const index = (names.indexOf(chosen) + (STEPS[event.key] ?? NaN) + names.length) % names.length;
    const name = names[index];
    if (name === undefined) return;
    event.preventDefault();
    onChoose(name);
    event.currentTarget.querySelectorAll('button')[index]?.focus();
  };
  return (
    <div class="tabs" role="tablist" aria-label={label} onKeyDown={step}>
      {names.map((name) => (
        <button
          key={name}
          type="button"
          role="tab"
          aria-selected={name === chosen}
          tabIndex={name === chosen ? 0 : -1}
          onClick={() => onChoose(name)}
        >
          {name}
        </button>
      ))}
    </div>
  );
}
