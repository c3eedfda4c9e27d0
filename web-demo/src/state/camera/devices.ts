import { messageOf } from '../../ui/format.ts';

/** More would cost bandwidth and decoding, and the detector shrinks pictures anyway. */
const WANTED = { width: { ideal: 1280 }, height: { ideal: 720 }, frameRate: { ideal: 30, max: 30 } };

const REFUSALS: Record<string, string> = {
  NotAllowedError: 'This page may not use the camera. Allow it in the browser’s site settings, and try again.',
  NotFoundError: 'No camera was found. Connect one, or replay a video instead.',
  OverconstrainedError: 'That camera is no longer there. Choose another.',
  NotReadableError: 'The camera would not start. Close other programs that use it, and try again.',
};

/** Asks for permission if need be. Its failures name a remedy. */
export async function openDevice(deviceId?: string): Promise<MediaStream> {
  if (!isSecureContext) throw new Error('Browsers give a camera only to pages on HTTPS or localhost.');
  try {
    return await navigator.mediaDevices.getUserMedia({
      video: { ...WANTED, ...(deviceId && { deviceId: { exact: deviceId } }) },
    });
  } catch (cause) {
    throw new Error(REFUSALS[(cause as Error).name] ?? `The camera would not start: ${messageOf(cause)}`, { cause });
  }
}

/** They have names only once a camera has been allowed. */
export async function listDevices(): Promise<MediaDeviceInfo[]> {
  return (await navigator.mediaDevices.enumerateDevices()).filter(({ kind }) => kind === 'videoinput');
}

export function releaseDevice(stream: MediaStream): void {
  for (const track of stream.getTracks()) track.stop();
}
