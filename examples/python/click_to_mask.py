"""Uploads a photo or a video, and prints the mask under a point of its first frame. Arguments: FILE X Y"""

import json
import sys
from pathlib import Path
from urllib.parse import quote

from server import http, open_socket, request

path, x, y = Path(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3])
media = http(f"/media?name={quote(path.name)}", path.read_bytes())

with open_socket() as socket:
    *masks, _done = request(socket, "suggest", media=media["id"], frame=0, points=[{"x": x, "y": y, "label": 1}])

# A quick draft may come first. `pycocotools.mask.decode(mask["rle"])` gives the pixels.
for mask in masks:
    print(json.dumps({field: mask[field] for field in ("stage", "box", "area")}))
