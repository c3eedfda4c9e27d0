"""Reads one object's mask on frame 0 from each mask export, and prints its IoU with the RLE's."""

import contextlib
import io
import json
import sys
import zipfile
from pathlib import Path

import load_yolo
import numpy as np
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

folder = Path(sys.argv[1])

with contextlib.redirect_stdout(sys.stderr):
    exact, outlined = (COCO(str(folder / name)) for name in ["coco", "coco_polygons"])
truth = exact.annToMask(exact.anns[1])
height, width = truth.shape
[(_, row)] = load_yolo.read(folder / "yolo_seg")["train"]
corners = np.array(row.split()[1:], dtype=float).reshape(-1, 2) * [width, height]
palette = Image.open(io.BytesIO(zipfile.ZipFile(folder / "png").read("00000.png")))
assert palette.mode == "P" and palette.getpalette()[:9] == [0, 0, 0, 128, 0, 0, 0, 128, 0]

masks = {
    "coco_polygons": outlined.annToMask(outlined.anns[1]),
    "yolo_seg": coco_mask.decode(coco_mask.frPyObjects([corners.ravel().tolist()], height, width))[..., 0],
    "png": np.array(palette) == 1,
}
json.dump({name: (mask & truth).sum() / (mask | truth).sum() for name, mask in masks.items()}, sys.stdout)
