"""Publishes each line of JSON that your own model writes to standard input. Argument: NAME"""

import json
import sys

from server import open_socket, request

topic = f"app/{sys.argv[1]}"
results = 0
with open_socket() as socket:
    for line in sys.stdin:
        # This waits for the server alone. A slow dashboard misses results, and delays nobody.
        request(socket, "publish", topic=topic, data=json.loads(line))
        results += 1
    # No dashboard misses a terminal event, however slow it is.
    request(socket, "publish", topic=topic, data={"results": results}, terminal=True)
