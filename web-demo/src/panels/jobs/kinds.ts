import type { Job } from '../../client/index.ts';

export const JOB_KIND_NAMES: Record<Job['kind'], string> = {
  rendition: 'Playable copy',
  analysis: 'Analysis',
  propagation: 'Mask tracking',
};
