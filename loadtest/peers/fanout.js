// Framewire's `subscribe` and `publish` on Bun's native pub/sub, for the fan-out scenario.

const lastSeqs = new Map();

const server = Bun.serve({
  hostname: "127.0.0.1",
  port: 0,
  fetch: (request, server) => (server.upgrade(request) ? undefined : new Response(null, { status: 400 })),
  websocket: {
    perMessageDeflate: false,
    sendPings: false,
    idleTimeout: 0,
    message(socket, text) {
      const { id, op, topic, data, terminal } = JSON.parse(text);
      if (op === "subscribe") {
        socket.subscribe(topic);
        socket.send(JSON.stringify({ id, type: "done" }));
      } else {
        const seq = (lastSeqs.get(topic) ?? 0) + 1;
        lastSeqs.set(topic, seq);
        server.publish(topic, JSON.stringify({ topic, seq, type: terminal ? "done" : "data", data }));
      }
    },
  },
});

console.log(JSON.stringify({ name: `Bun ${Bun.version}`, port: server.port, pid: process.pid }));
// The generator holds our input open for as long as it needs us.
await Bun.stdin.text();
process.exit();
