/** Uploads a photo or a video, and prints the mask under a point of its first frame. Arguments: FILE X Y */
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { http, socket } from './server.js';

const [path = '', x, y] = process.argv.slice(2);
const media = await http.uploadMedia(basename(path), new Blob([await readFile(path)]));

await socket.request(
  'suggest',
  { media: media.id, frame: 0, points: [{ x: Number(x), y: Number(y), label: 1 }] },
  // A quick draft may come first. Each mask also has `rle` and `polygons`.
  { onEvent: ({ stage, box, area }) => console.log(JSON.stringify({ stage, box, area })) },
);
socket.close();
