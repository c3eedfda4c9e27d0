"""Prints each frame of a job once, as a line of JSON, however often the connection drops. Argument: JOB"""

import json
import random
import sys
import time

from server import Message, Overloaded, http, messages, open_socket, request
from websockets.exceptions import WebSocketException

FIRST_RETRY_SECS = 0.25
LONGEST_RETRY_SECS = 8.0

job = http(f"/jobs/{sys.argv[1]}")
printed: set[int] = set()


def show(result: Message) -> None:
    if result["frame"] not in printed:
        print(json.dumps({field: result[field] for field in ("frame", "time", "objects")}), flush=True)
    printed.add(result["frame"])


def catch_up() -> None:
    """A topic is a fresh view that may have gaps. The layer has everything."""
    for result in http(f"/layers/{job['layer']}/results"):
        show(result)


def follow() -> str:
    """Returns how the job ended."""
    cursor: Message | None = None
    retry_secs = FIRST_RETRY_SECS
    while True:
        try:
            with open_socket() as socket:
                [done] = request(socket, "subscribe", topic=f"job/{job['id']}", after=cursor)
                print(f"socket open, recovered: {done['recovered']}", file=sys.stderr)
                if cursor is None or not done["recovered"]:
                    catch_up()
                    cursor = {"epoch": done["epoch"], "seq": done["seq"]}
                retry_secs = FIRST_RETRY_SECS
                for event in messages(socket):
                    if event["type"] == "result":
                        show(event)
                    elif event["type"] == "lagged":
                        catch_up()
                    elif event["type"] in ("done", "failed", "cancelled"):
                        return event["type"]
                    cursor["seq"] = max(cursor["seq"], event.get("seq", 0))
        # A relay is overloaded while it cannot reach its server.
        except (OSError, WebSocketException, Overloaded) as error:
            print(f"reconnecting: {error}", file=sys.stderr)
            time.sleep(retry_secs * random.uniform(0.5, 1))
            retry_secs = min(2 * retry_secs, LONGEST_RETRY_SECS)


if (ending := follow()) != "done":
    sys.exit(f"The job ended as {ending}.")
