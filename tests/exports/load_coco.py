"""Loads a COCO file with pycocotools, and with Datumaro as CVAT does. Prints what they saw as JSON."""

import contextlib
import json
import logging.handlers
import shutil
import sys
import tempfile
from pathlib import Path

import datumaro
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

path = sys.argv[1]

with contextlib.redirect_stdout(sys.stderr):
    coco = COCO(path)
    found = [{key: truth[key] for key in ["image_id", "category_id", "bbox", "score"]} for truth in coco.anns.values()]
    evaluation = COCOeval(coco, coco.loadRes(found), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()

# CVAT's fork of Datumaro refuses what this one warns of.
log = logging.handlers.BufferingHandler(capacity=sys.maxsize)
logging.getLogger().addHandler(log)
with tempfile.TemporaryDirectory() as folder:
    for part in ["annotations", "images"]:
        Path(folder, part).mkdir()
    shutil.copy(path, Path(folder, "annotations/instances_default.json"))
    items = datumaro.Dataset.import_from(folder, "coco_instances")
    shapes = {item.id: [shape.type.name for shape in item.annotations] for item in items}

seen = {
    "box_precision": round(evaluation.stats[0], 6),
    "shapes": shapes,
    "complaints": [record.getMessage() for record in log.buffer if "segmentation" in record.getMessage()],
}
json.dump(seen, sys.stdout)
