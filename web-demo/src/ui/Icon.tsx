const PATHS = {
  analyze: 'M4 8V4h4M16 4h4v4M20 16v4h-4M8 20H4v-4M9 9h6v6H9z',
  back: 'M19 12H5m6-6-6 6 6 6',
  camera: 'M3 7h12v10H3zM15 11l6-3v8l-6-3',
  chart: 'M4 4v16h16M8 16v-4M13 16V8M18 16v-6',
  close: 'M6 6l12 12M18 6 6 18',
  down: 'M6 9l6 7 6-7',
  download: 'M12 4v12M7 11l5 5 5-5M4 16v4h16v-4',
  edit: 'M4 20l1-5L16 4l4 4L9 19zM13 7l4 4',
  file: 'M4 5h16v14H4zM8 5v14M16 5v14M4 12h4m8 0h4',
  first: 'M6 5v14M18 6l-7 6 7 6',
  folder: 'M3 6h6l2 2h10v11H3z',
  keyboard: 'M3 6h18v12H3zM7 10h.01M12 10h.01M17 10h.01M8 14h8',
  last: 'M18 5v14M6 6l7 6-7 6',
  minus: 'M5 12h14',
  muted: 'M4 9v6h4l5 4V5L8 9zM17 10l4 4m0-4-4 4',
  next: 'M9 6l7 6-7 6',
  pause: 'M8 5v14M16 5v14',
  play: 'M7 5v14l12-7z',
  plus: 'M5 12h14M12 5v14',
  previous: 'M15 6l-7 6 7 6',
  redo: 'M15 4l5 5-5 5M20 9H10a5.5 5.5 0 0 0 0 11h3',
  sound: 'M4 9v6h4l5 4V5L8 9zM17 8a6 6 0 0 1 0 8',
  trash: 'M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13',
  undo: 'M9 4 4 9l5 5M4 9h10a5.5 5.5 0 0 1 0 11h-3',
  up: 'M6 15l6-7 6 7',
  upload: 'M12 16V4M7 9l5-5 5 5M4 16v4h16v-4',
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

interface IconButtonProps {
  icon: IconName;
  label: string;
  onClick: () => void;
  disabled?: boolean;
  primary?: boolean;
  /** Each click of a double click counts. */
  repeats?: boolean;
  'aria-expanded'?: boolean;
}

export function IconButton({ icon, label, primary, repeats, ...rest }: IconButtonProps) {
  return (
    <button
      type="button"
      class={`icon-button ${primary ? 'primary' : ''}`}
      aria-label={label}
      title={label}
      data-repeats={repeats}
      {...rest}
    >
      <Icon name={icon} />
    </button>
  );
}
