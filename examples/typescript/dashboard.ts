/** Prints what is published under a name, until the publisher is done. A view-only token will do. Argument: NAME */
import { socket } from './server.js';

await new Promise<void>((resolve, reject) =>
  socket.subscribe(`app/${process.argv[2]}`, {
    onEvent: (event) => {
      if (event.type === 'lagged') console.error(`missed ${event.dropped}`);
      else console.log(JSON.stringify(event.data));
      if (event.type === 'done') resolve();
    },
    onGap: () => console.error('listening'),
    onError: reject,
  }),
);
socket.close();
