"""Scores a `mot` file against a `mot_gt` zip with TrackEval's defaults, and loads the zip with Datumaro."""

import contextlib
import json
import shutil
import sys
import tempfile
from pathlib import Path

import datumaro
import trackeval


def score(folder: Path) -> dict[str, float]:
    benchmark = trackeval.datasets.MotChallenge2DBox(
        {
            "GT_FOLDER": str(folder / "truth"),
            "TRACKERS_FOLDER": str(folder / "trackers"),
            "SKIP_SPLIT_FOL": True,
            "SEQ_INFO": {"clip": None},
        }
    )
    kept = benchmark.get_preprocessed_seq_data(benchmark.get_raw_seq_data("framewire", "clip"), "pedestrian")
    accuracy = trackeval.metrics.CLEAR().eval_sequence(kept)["MOTA"]
    return {"frames": kept["num_timesteps"], "boxes": kept["num_gt_dets"], "accuracy": accuracy}


def labels_of_boxes(sequence: Path) -> list[str]:
    items = datumaro.Dataset.import_from(str(sequence), "mot_seq")
    labels = items.categories()[datumaro.AnnotationType.label]
    return [labels[box.label].name for item in items for box in item.annotations]


truth, tracker_output = sys.argv[1:]
with tempfile.TemporaryDirectory() as name, contextlib.redirect_stdout(sys.stderr):
    sequence, tracker = Path(name, "truth/clip"), Path(name, "trackers/framewire/data")
    shutil.unpack_archive(truth, sequence, "zip")
    tracker.mkdir(parents=True)
    shutil.copy(tracker_output, tracker / "clip.txt")
    seen = {**score(Path(name)), "labels": labels_of_boxes(sequence)}
    if (by_label := sequence / "gt/gt_by_label.txt").exists():
        by_label.replace(sequence / "gt/gt.txt")
        seen["by_label"] = labels_of_boxes(sequence)
json.dump(seen, sys.stdout)
