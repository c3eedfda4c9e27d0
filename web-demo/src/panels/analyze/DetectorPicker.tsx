import type { Detector } from '../../client/index.ts';
import { Field } from '../../ui/Field.tsx';
import { findDetector } from './detectors.ts';

interface Props {
  detectors: Detector[];
  /** Absent for the server's default. */
  chosen: string | undefined;
  onChoose: (name: string) => void;
}

export function DetectorPicker({ detectors, chosen, onChoose }: Props) {
  const detector = findDetector(detectors, chosen);
  return (
    <Field label="Detector">
      <select value={detector?.name ?? chosen} onChange={(event) => onChoose(event.currentTarget.value)}>
        {/* A Hugging Face repository works without being listed. */}
        {!detector && <option value={chosen}>{chosen?.includes('/') ? chosen : `${chosen} (deleted)`}</option>}
        {detectors.map(({ name }) => (
          <option key={name} value={name}>
            {name}
          </option>
        ))}
      </select>
    </Field>
  );
}
