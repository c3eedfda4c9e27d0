// ESLint settings that keep imports one-way: app -> pages -> panels -> state -> ui -> client.
import { posix } from 'node:path';

const inside = (parent, names) => names.map((name) => `${parent}/${name}`);

/** Every folder of `src`. Each imports only from those after it, so there can be no cycle. */
const FOLDERS = [
  '.',
  'app',
  'pages',
  ...inside('panels', ['viewer', 'live', 'detectors', 'library', 'chat', 'export', 'propagate', 'tracks', 'review']),
  ...inside('panels', ['jobs', 'analyze', 'timeline', 'annotations', 'segment', 'player']),
  ...inside('state', ['workspace', 'review', 'camera', 'live', 'player', 'jobs', 'library', 'server', 'browser']),
  'ui',
  'client',
];

function allowOnly(files, relativeFolders, message) {
  const allowed = ['.', ...relativeFolders].map((path) => path.replaceAll('.', '\\.')).join('|');
  const regex = `^(?!(${allowed})/[^/]+$)[./]`;
  return { files: [files], rules: { 'no-restricted-imports': ['error', { patterns: [{ regex, message }] }] } };
}

function specifier(from, to) {
  const path = posix.relative(from, to);
  return path.startsWith('..') ? path : `./${path}`;
}

export const importOrder = [
  allowOnly('src/**/*.{ts,tsx}', [], 'Give this folder its place in scripts/importOrder.js.'),
  ...FOLDERS.map((folder, index) =>
    allowOnly(
      posix.join('src', folder, '*.{ts,tsx}'),
      FOLDERS.slice(index + 1).map((later) => specifier(folder, later)),
      `${posix.join('src', folder)} may import only from the folders after it in scripts/importOrder.js.`,
    ),
  ),
];
