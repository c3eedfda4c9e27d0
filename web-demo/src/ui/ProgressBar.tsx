import type { Progress } from '../client/index.ts';

/** Indeterminate while the total is unknown. */
export function ProgressBar({ label, done, total }: Progress & { label: string }) {
  // The keys keep the elements apart: a value once set cannot be taken away by a property.
  return total > 0 ? (
    <progress key="known" aria-label={label} value={done} max={total} />
  ) : (
    <progress key="unknown" aria-label={label} />
  );
}
