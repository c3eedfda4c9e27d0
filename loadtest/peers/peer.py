"""What every peer shares: its flags, its choice of engine and its line protocol.

A peer prints `{"ready": true, "version": ...}`, then answers each JSON line on stdin with one on
stdout, until stdin closes. `{"op": NAME, ...}` calls the operation of that name with the other
fields, and gets its reply, or `{"error": ...}` if it failed. A timed reply has `ms`.
"""

import argparse
import json
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol, TypeVar

import torch

Result = TypeVar("Result")
Json = dict[str, Any]
Tensors = Sequence[torch.Tensor]
Network = Callable[..., Tensors]
Operations = Mapping[str, Callable[..., Json]]


def usable_cores() -> int:
    """Counts the cores that affinity and a container's quota leave, as the server does."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return max(1, min(cores, int(quota) // int(period)))
    except (OSError, ValueError):  # No cgroup, or a quota of "max".
        return cores


def timed(function: Callable[..., Result], *arguments: Any) -> tuple[Result, float]:
    """Returns a call's result and the milliseconds that it took."""
    start = time.perf_counter()
    result = function(*arguments)
    return result, (time.perf_counter() - start) * 1000


class Engine(Protocol):
    version: str

    def load(
        self,
        name: str,
        module: torch.nn.Module,
        example: Tensors,
        calibration: Iterable[Tensors] | None = None,
    ) -> Network:
        """Prepares `module` for exactly `example`'s shapes, which `name` must identify.

        An engine that quantizes needs `calibration` inputs to do so for convolutions.
        """


class PyTorch:
    """Runs modules as they are."""

    version = f"PyTorch {version('torch')}, transformers {version('transformers')}"

    def load(
        self,
        name: str,
        module: torch.nn.Module,
        example: Tensors,
        calibration: Iterable[Tensors] | None = None,
    ) -> Network:
        # Channels last is the layout that oneDNN's and cuDNN's convolutions work in.
        module.to(memory_format=torch.channels_last)
        network = torch.inference_mode()(module.__call__)
        network(*example)  # The first run builds kernels and allocates.
        return network


def choose_engine(name: str, cache_dir: Path) -> Engine:
    if name == "pytorch":
        return PyTorch()
    # Imported late, so that the GPU peer runs without ONNX Runtime.
    from onnx_engine import OnnxRuntime

    return OnnxRuntime(cache_dir, is_int8=name == "onnxruntime-int8")


def wait_until_idle() -> None:
    """Waits, for a second at most, until no thread spins: something else is timed next.

    OpenMP's workers spin for a while after their last job. Forbidding that would slow PyTorch.
    """
    interval = 0.01
    for _ in range(100):
        before = time.process_time()
        time.sleep(interval)
        if time.process_time() - before < interval / 10:
            return


def answer(operations: Operations, line: str) -> Json:
    try:
        request = json.loads(line)
        return operations[request.pop("op")](**request)
    except Exception as error:
        traceback.print_exc()
        return {"error": f"{type(error).__name__}: {error}"}


def serve(
    description: str | None,
    set_up: Callable[[Engine], Operations],
    engines: Sequence[str] = ("onnxruntime", "onnxruntime-int8", "pytorch"),
) -> None:
    """Runs a peer whose operations `set_up` builds.

    Peers start side by side, so `set_up` leaves `Engine.load`, which may time things, to them.
    """
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--engine", choices=engines, required=True)
    parser.add_argument("--cache-dir", type=Path, required=True, help="where ONNX exports are kept")
    arguments = parser.parse_args()

    # Libraries print to stdout, native ones too. Send all that to stderr, and keep the pipe.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def reply(message: Json) -> None:
        wait_until_idle()
        print(json.dumps(message), file=replies, flush=True)

    torch.set_num_threads(usable_cores())
    torch.set_grad_enabled(False)
    engine = choose_engine(arguments.engine, arguments.cache_dir)
    operations = set_up(engine)
    reply({"ready": True, "version": engine.version})
    for line in sys.stdin:
        reply(answer(operations, line))
