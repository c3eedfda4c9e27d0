import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

const COMMAND_NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];
const MACOS_CHROME = '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome';

export const QUIET_NETWORK_FLAGS = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--no-first-run',
];

/** The system's browser: unlike Playwright's own download, it can be relied on to decode H.264. */
export function findChromium(): string {
  if (process.env.CHROMIUM) return process.env.CHROMIUM;
  const folders = (process.env.PATH ?? '').split(delimiter);
  const onPath = COMMAND_NAMES.flatMap((name) => folders.map((folder) => join(folder, name)));
  const found = [...onPath, MACOS_CHROME].find((path) => existsSync(path));
  if (!found) throw new Error('Chromium was not found. Install it, or set CHROMIUM to its path.');
  return found;
}
