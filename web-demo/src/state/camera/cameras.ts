import { signal } from '@preact/signals';
import { openSource } from '../live/sources.ts';
import { Camera } from './camera.ts';
import { releaseDevice } from './devices.ts';

/** Those that this page sends. They belong to no component, so they go on whatever the user looks at. */
export const cameras = signal<readonly Camera[]>([]);
/** Why a camera stopped by itself, by its name. */
export const cameraFailures = signal<ReadonlyMap<string, string | undefined>>(new Map());

export function findCamera(name: string): Camera | undefined {
  return cameras.value.find((camera) => camera.name === name);
}

/** Takes the stream over, and releases it on stopping or failing. */
export async function startCamera(name: string, stream: MediaStream): Promise<void> {
  const setFailure = (failure?: string) => (cameraFailures.value = new Map(cameraFailures.value).set(name, failure));
  try {
    await openSource({ name });
  } catch (error) {
    releaseDevice(stream);
    throw error;
  }
  const camera = new Camera(name, stream, (failure) => {
    cameras.value = cameras.value.filter((other) => other !== camera);
    setFailure(failure);
  });
  cameras.value = [...cameras.value, camera];
  setFailure();
}
