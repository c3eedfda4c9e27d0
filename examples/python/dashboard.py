"""Prints what is published under a name, until the publisher is done. A view-only token will do. Argument: NAME"""

import json
import sys

from server import messages, open_socket, request

with open_socket() as socket:
    request(socket, "subscribe", topic=f"app/{sys.argv[1]}")
    print("listening", file=sys.stderr)
    for event in messages(socket):
        if event["type"] == "lagged":
            print(f"missed {event['dropped']}", file=sys.stderr)
        else:
            print(json.dumps(event["data"]), flush=True)
        if event["type"] == "done":
            break
