import { execFile } from 'node:child_process';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export type PhotoName = 'astronaut' | 'cat' | 'coffee' | 'rocket';

export const REPOSITORY_ROOT = resolve(fileURLToPath(new URL('../../..', import.meta.url)));
export const H264 = ['-c:v', 'libx264', '-preset', 'veryfast', '-pix_fmt', 'yuv420p'];

export function photoPath(name: PhotoName): string {
  return resolve(REPOSITORY_ROOT, 'tests/fixtures/photos', `${name}.png`);
}

/** Input options that repeat a photo as video. */
export function loopedPhoto(name: PhotoName, framesPerSecond: string): string[] {
  return ['-loop', '1', '-framerate', framesPerSecond, '-i', photoPath(name)];
}

/** By decoding them all. */
export async function countFrames(path: string): Promise<number> {
  const entries = ['-select_streams', 'v', '-show_entries', 'stream=nb_read_frames', '-of', 'csv=p=0'];
  const { stdout } = await promisify(execFile)('ffprobe', ['-v', 'error', '-count_frames', ...entries, path]);
  return parseInt(stdout);
}

export async function ffmpeg(...args: string[]): Promise<void> {
  await promisify(execFile)('ffmpeg', ['-nostdin', '-v', 'error', '-y', ...args]);
}
