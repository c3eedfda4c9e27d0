/** Prints each frame of a job once, as a line of JSON, however often the connection drops. Argument: JOB */
import type { FrameResult } from 'framewire-client';
import { http, socket } from './server.js';

const [job = ''] = process.argv.slice(2);
const { layer = '' } = await http.getJob(job);
const printed = new Set<number>();

function print({ frame, time, objects }: FrameResult): void {
  if (!printed.has(frame)) console.log(JSON.stringify({ frame, time, objects }));
  printed.add(frame);
}

let hasGap = false;
// The client subscribes again by itself, and the server replays what it still holds.
const ending = await new Promise<string>((resolve, reject) =>
  socket.subscribe(`job/${job}`, {
    onEvent: (event) => {
      if (event.type === 'result') print(event);
      if (event.type === 'done' || event.type === 'failed' || event.type === 'cancelled') resolve(event.type);
    },
    onGap: () => (hasGap = true),
    onError: reject,
  }),
);
socket.close();

// A topic is a fresh view that may have gaps. The layer has everything.
if (hasGap) (await http.listResults(layer)).forEach(print);
if (ending !== 'done') throw new Error(`The job ended as ${ending}.`);
