"""What the examples share: the server's address and token, HTTP calls, and requests on the socket."""

import itertools
import json
import os
from collections.abc import Iterator
from typing import Any
from urllib.request import Request, urlopen

from websockets.sync.client import ClientConnection, connect

Message = dict[str, Any]

URL = os.environ.get("FRAMEWIRE_URL", "http://127.0.0.1:8080").rstrip("/")
HEADERS = {"Authorization": f"Bearer {token}"} if (token := os.environ.get("FRAMEWIRE_TOKEN")) else {}

_ids = itertools.count(1)


class Overloaded(RuntimeError):
    """The request may succeed later."""


def http(path: str, body: bytes | None = None) -> Any:
    """A GET, or with a body a POST."""
    with urlopen(Request(f"{URL}/v1{path}", body, HEADERS)) as response:
        return json.load(response)


def open_socket() -> ClientConnection:
    return connect(f"ws{URL.removeprefix('http')}/v1/ws", additional_headers=HEADERS, max_size=None)


def messages(socket: ClientConnection) -> Iterator[Message]:
    """Raises `ConnectionClosed` even at a clean close, which iterating over the socket does not."""
    while True:
        yield json.loads(socket.recv())


def request(socket: ClientConnection, op: str, **fields: Any) -> list[Message]:
    """The replies, of which the last is `done`. Other messages that come meanwhile are skipped."""
    request_id = next(_ids)
    socket.send(json.dumps({"id": request_id, "op": op, **fields}))
    replies: list[Message] = []
    while not replies or replies[-1]["type"] != "done":
        message = json.loads(socket.recv())
        if message.get("id") != request_id:
            continue
        if message["type"] == "failed" and message["code"] == "overloaded":
            raise Overloaded(message["message"])
        if message["type"] in ("failed", "cancelled"):
            raise RuntimeError(message.get("message", "cancelled"))
        replies.append(message)
    return replies
