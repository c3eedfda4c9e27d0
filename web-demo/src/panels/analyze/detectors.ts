import type { Detector } from '../../client/index.ts';

/** Without a name, it is the server's default. */
export function findDetector(detectors: Detector[], name: string | undefined): Detector | undefined {
  return detectors.find((detector) => (name === undefined ? detector.default : detector.name === name));
}

/** Those of `labels` that the detector can find. All are kept while its own are unknown. */
export function labelsKnownTo(detector: Detector | undefined, labels: string[]): string[] {
  return detector?.labels.length ? labels.filter((label) => detector.labels.includes(label)) : labels;
}
