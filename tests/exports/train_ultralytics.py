"""Trains Ultralytics' smallest models on a server's YOLO exports. Its argument is the server's binary."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any
from urllib.request import urlopen, urlretrieve

import matplotlib
import numpy as np
from pycocotools import mask as coco_mask
from websockets.sync.client import connect

LABELS = ["no", "123", "bell\a del\x7f next\x85 line\u2028 🐈"]
SIDE_PIXELS = 64
# The frames that are drawn on, and how many pictures each part then has with objects.
CASES = [(10, {"train": 8, "val": 2}), (1, {"train": 1, "val": 0})]


def drawn_layer(address: str, clip: bytes, frames: int) -> str:
    """Each frame has a mask for each label."""
    media = json.load(urlopen(f"http://{address}/v1/media?name=clip.mp4", clip))["id"]
    with connect(f"ws://{address}/v1/ws") as socket:
        socket.recv()

        def call(op: str, **fields: object) -> dict[str, Any]:
            socket.send(json.dumps({"id": 1, "op": op, **fields}))
            reply = json.loads(socket.recv())
            assert reply["type"] == "done", reply
            return reply

        layer = call("layer.create", media=media, name="Masks")["layer"]
        for place, label in enumerate(LABELS):
            mask = np.zeros((SIDE_PIXELS, SIDE_PIXELS), np.uint8, order="F")
            mask[10:50, 20 * place : 20 * place + 18] = 1
            rle = {"size": mask.shape, "counts": coco_mask.encode(mask)["counts"].decode()}
            for frame in range(frames):
                call("object.set", layer=layer, frame=frame, label=label, rle=rle)
    return layer


def keep_offline(folder: Path) -> None:
    """Ultralytics would otherwise report its use, and download fonts."""
    os.environ.update(YOLO_OFFLINE="true", YOLO_CONFIG_DIR=str(folder))
    from ultralytics.utils import SETTINGS, USER_CONFIG_DIR

    SETTINGS.update(sync=False)
    for font in ["Arial.ttf", "Arial.Unicode.ttf"]:
        shutil.copy(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), USER_CONFIG_DIR / font)


def train(archive: Path, network: str, pictures: dict[str, int]) -> None:
    from ultralytics import YOLO

    folder = archive.with_suffix("")
    shutil.unpack_archive(archive, folder)
    model = YOLO(network)
    options = {"epochs": 1, "imgsz": SIDE_PIXELS, "device": "cpu", "workers": 0, "pretrained": False, "plots": False}
    model.train(data=folder / "data.yaml", project=folder / "runs", **options)
    assert list(model.names.values()) == sorted(LABELS), model.names
    for part, loader in [("train", model.trainer.train_loader), ("val", model.trainer.test_loader)]:
        objects = sum(len(picture["cls"]) for picture in loader.dataset.labels)
        assert objects == pictures[part] * len(LABELS), (archive.name, part, objects)


def main(binary: str, folder: Path) -> None:
    keep_offline(folder)
    source = f"testsrc=s={SIDE_PIXELS}x{SIDE_PIXELS}:r=10:d=1"
    subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", source, folder / "clip.mp4"], check=True)
    command = [binary, "serve", "--bind", "127.0.0.1:0", "--data-dir", folder / "data"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip().removeprefix("listening on http://")
            for frames, pictures in CASES:
                layer = drawn_layer(address, (folder / "clip.mp4").read_bytes(), frames)
                for kind, network in [("yolo", "yolo11n.yaml"), ("yolo_seg", "yolo11n-seg.yaml")]:
                    archive = folder / f"{kind}-{frames}.zip"
                    urlretrieve(f"http://{address}/v1/layers/{layer}/export?format={kind}", archive)
                    train(archive, network, pictures)
        finally:
            server.terminate()
    print("Ultralytics trained on every export.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(sys.argv[1], Path(name))
