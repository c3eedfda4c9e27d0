"""Loads a folder of exports with the field's own tools, and prints what they saw as JSON."""

import contextlib
import csv
import json
import sys
from pathlib import Path

import load_yolo
import motmetrics
from pycocotools.coco import COCO

folder = Path(sys.argv[1])

with contextlib.redirect_stdout(sys.stderr):
    coco = COCO(str(folder / "coco"))
tracks = motmetrics.io.loadtxt(str(folder / "mot"), fmt="mot15-2D", min_confidence=0)
yolo = load_yolo.read(folder / "yolo")


def table(name: str) -> list[dict[str, str]]:
    with open(folder / name, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


seen = {
    "coco_images": sorted(coco.getImgIds()),
    "coco": [
        [a["image_id"], a["track_id"], coco.cats[a["category_id"]]["name"], a["bbox"]] for a in coco.anns.values()
    ],
    "coco_mask_areas": [int(coco.annToMask(a).sum()) for a in coco.anns.values() if a["segmentation"]],
    "mot": [
        [int(frame), int(track), [row.X, row.Y, row.Width, row.Height]] for (frame, track), row in tracks.iterrows()
    ],
    "yolo_names": yolo["names"],
    "yolo": [rows for _, rows in yolo["train"] + yolo["val"]],
    **{name: table(name) for name in ["csv", "tracks_csv", "annotations_csv"]},
}
json.dump(seen, sys.stdout)
