import type { Annotation } from '../../client/index.ts';

export const KINDS: Record<Annotation['kind'], { name: string; colour: string }> = {
  event: { name: 'Event', colour: '#f2b84b' },
  exclude: { name: 'Exclude', colour: '#ff7b7b' },
  custom: { name: 'Custom', colour: '#b9c3d3' },
};
