/** Publishes each line of JSON that your own model writes to standard input. Argument: NAME */
import { createInterface } from 'node:readline';
import { socket } from './server.js';

const topic = `app/${process.argv[2]}` as const;
let results = 0;
for await (const line of createInterface(process.stdin)) {
  // This waits for the server alone. A slow dashboard misses results, and delays nobody.
  await socket.request('publish', { topic, data: JSON.parse(line) });
  results++;
}
// No dashboard misses a terminal event, however slow it is.
await socket.request('publish', { topic, data: { results }, terminal: true });
socket.close();
