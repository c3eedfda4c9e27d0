"""Framewire's `subscribe` and `publish` on `websockets` and uvloop, for the fan-out scenario."""

import asyncio
import gc
import json
import os
import sys
from collections import Counter, defaultdict
from contextlib import suppress

import uvloop
import websockets
from websockets.asyncio.server import broadcast, serve

subscribers = defaultdict(set)
last_seqs = Counter()


async def handle(socket):
    try:
        with suppress(websockets.ConnectionClosed):
            async for text in socket:
                request = json.loads(text)
                topic = request["topic"]
                if request["op"] == "subscribe":
                    subscribers[topic].add(socket)
                    await socket.send(json.dumps({"id": request["id"], "type": "done"}))
                else:
                    last_seqs[topic] += 1
                    kind = "done" if request["terminal"] else "data"
                    event = {"topic": topic, "seq": last_seqs[topic], "type": kind, "data": request["data"]}
                    broadcast(subscribers[topic], json.dumps(event, separators=(",", ":")))
    finally:
        for sockets in subscribers.values():
            sockets.discard(socket)


async def main():
    async with serve(handle, "127.0.0.1", 0, compression=None, ping_interval=None) as server:
        gc.freeze()
        port = server.sockets[0].getsockname()[1]
        print(json.dumps({"name": f"Python websockets {websockets.__version__}", "port": port, "pid": os.getpid()}), flush=True)
        # The generator holds our input open for as long as it needs us.
        await asyncio.to_thread(sys.stdin.read)


uvloop.run(main())
