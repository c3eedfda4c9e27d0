// Runs the viewer's own code, and prints as JSON the colours that it gives these labels, in this order.

import { createRequire } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';

const root = fileURLToPath(new URL('../../web-demo/', import.meta.url));
const manifest = pathToFileURL(createRequire(root).resolve('vite/package.json'));
const { runnerImport } = await import(new URL('dist/node/index.js', manifest));
const load = async (path) => (await runnerImport(`${root}src/${path}`, { root, logLevel: 'silent' })).module;

const { labelColour, objectColour } = await load('ui/labelColour.ts');
const { MASK_OPACITY } = await load('panels/review/paintObject.ts');
const levels = (colour) => [...Buffer.from(colour.slice(1), 'hex')];
const labels = process.argv.slice(2).map((label) => levels(labelColour(label)));
console.log(JSON.stringify({ labels, first_tracked: levels(objectColour(0)), mask_opacity: MASK_OPACITY }));
