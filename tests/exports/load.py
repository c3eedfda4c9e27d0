"""Loads a folder of exports with the field's own tools, and prints what they saw as JSON."""

import contextlib
import csv
import json
import sys
import zipfile
from pathlib import Path

import motmetrics
import yaml
from pycocotools.coco import COCO

folder = Path(sys.argv[1])

with contextlib.redirect_stdout(sys.stderr):
    coco = COCO(str(folder / "coco"))
tracks = motmetrics.io.loadtxt(str(folder / "mot"), fmt="mot15-2D", min_confidence=0)
archive = zipfile.ZipFile(folder / "yolo")
assert archive.testzip() is None


def table(name):
    with open(folder / name, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


seen = {
    "coco_images": sorted(coco.getImgIds()),
    "coco": [
        [a["image_id"], a["track_id"], coco.cats[a["category_id"]]["name"], a["bbox"]]
        for a in coco.anns.values()
    ],
    "coco_mask_areas": [
        int(coco.annToMask(a).sum()) for a in coco.anns.values() if "segmentation" in a
    ],
    "mot": [
        [int(frame), int(track), [row.X, row.Y, row.Width, row.Height]]
        for (frame, track), row in tracks.iterrows()
    ],
    "yolo_names": yaml.safe_load(archive.read("data.yaml"))["names"],
    "yolo_images": [name for name in archive.namelist() if name.endswith(".jpg")],
    "yolo": {n: archive.read(n).decode() for n in archive.namelist() if n.endswith(".txt")},
    **{name: table(name) for name in ["csv", "tracks_csv", "annotations_csv"]},
}
json.dump(seen, sys.stdout)
