"""Runs an ONNX detector's file (`detect`). Its time is the network's: no reading, resizing or picking."""

from functools import cache
from pathlib import Path

import torch

from onnx_engine import open_network
from peer import Engine, Json, Operations, serve, timed


def set_up(_: Engine) -> Operations:
    network_in = cache(open_network)

    def detect(model: str, width: int, height: int) -> Json:
        network, pixels = network_in(Path(model)), torch.rand(1, 3, height, width)
        network(pixels)  # The server's detections follow one another too, and find the caches warm.
        return {"ms": timed(network, pixels)[1]}

    return {"detect": detect}


if __name__ == "__main__":
    serve(__doc__, set_up, engines=["onnxruntime"])
