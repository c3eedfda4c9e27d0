"""Uploads each export that `export.py` made, and compares the server's boxes with the exporter's own.

Its arguments are the server's binary and the folder of exports.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
from websockets.sync.client import connect

DEADLINE_SECS = 120
THRESHOLD = 0.3
SCORE_TOLERANCE = 0.01
EDGE_TOLERANCE_PIXELS = 1.0
Json = dict[str, Any]


def call(address: str, method: str, path: str, body: bytes | None = None) -> Json | list[Json]:
    with urlopen(Request(f"http://{address}/v1/{path}", body, method=method), timeout=DEADLINE_SECS) as response:
        return json.load(response)


def analyze(address: str, model: str, media: str) -> list[Json]:
    with connect(f"ws://{address}/v1/ws") as socket:

        def outcome(field: str, value: object) -> Json:
            while True:
                event = json.loads(socket.recv(DEADLINE_SECS))
                if event.get(field) == value and event["type"] in ("done", "failed", "cancelled"):
                    assert event["type"] == "done", event
                    return event

        socket.send(json.dumps({"id": 1, "op": "analyze", "media": media, "model": model, "threshold": THRESHOLD}))
        queued = outcome("id", 1)
        socket.send(json.dumps({"id": 2, "op": "subscribe", "topic": f"job/{queued['job']}"}))
        outcome("topic", f"job/{queued['job']}")
    return call(address, "GET", f"layers/{queued['layer']}/results")[0]["objects"]


def area(box: np.ndarray) -> float:
    return float(np.prod(np.maximum(box[2:] - box[:2], 0)))


def is_same(ours: Json, theirs: Json) -> bool:
    return (
        ours["label"] == theirs["label"]
        and abs(ours["score"] - theirs["score"]) < SCORE_TOLERANCE
        and np.abs(ours["box"] - theirs["box"]).max() < EDGE_TOLERANCE_PIXELS
    )


def is_covered_by(ours: Json, theirs: Json) -> bool:
    """The tracker leaves out a box that lies mostly inside a likelier one with its label."""
    shared = np.concatenate([np.maximum(ours["box"], theirs["box"])[:2], np.minimum(ours["box"], theirs["box"])[2:]])
    is_likelier = ours["score"] > theirs["score"] - SCORE_TOLERANCE
    return ours["label"] == theirs["label"] and is_likelier and area(shared) > 0.69 * area(theirs["box"])


def check(address: str, stem: Path) -> tuple[bool, str]:
    case = json.loads(stem.with_suffix(".json").read_text())
    query = f"?labels={','.join(case['labels'])}" if "labels" in case else ""
    try:
        call(address, "PUT", f"detectors/{stem.name}{query}", stem.with_suffix(".onnx").read_bytes())
    except HTTPError as error:
        message = error.read().decode()
        return "refused" in case and case["refused"] in message, message
    if "refused" in case:
        return False, "it was accepted"
    media = call(address, "POST", "media?name=picture.png", stem.with_suffix(".png").read_bytes())
    limits = [media["width"], media["height"]] * 2
    ours, theirs = (
        [found | {"box": np.clip(found["box"], 0, limits)} for found in objects]
        for objects in (analyze(address, stem.name, media["id"]), case["objects"])
    )
    sure = [found for found in theirs if found["score"] > THRESHOLD + SCORE_TOLERANCE and area(found["box"]) > 1]
    extra = sum(not any(is_same(found, other) for other in theirs) for found in ours)
    missed = sum(not any(is_same(other, found) or is_covered_by(other, found) for other in ours) for found in sure)
    return bool(ours) and extra + missed == 0, f"{len(ours)} boxes, {extra} extra, {missed} of {len(sure)} missed"


def main(binary: str, exports: Path, data_dir: str) -> bool:
    command = [binary, "serve", "--bind", "127.0.0.1:0", "--data-dir", data_dir]
    verdicts = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip().removeprefix("listening on http://")
            for case in sorted(exports.glob("*.json")):
                is_right, detail = check(address, case.with_suffix(""))
                print(f"{'ok' if is_right else 'FAILED':6} {case.stem}: {detail}", flush=True)
                verdicts.append(is_right)
        finally:
            server.terminate()
    return bool(verdicts) and all(verdicts)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(not main(sys.argv[1], Path(sys.argv[2]), name))
