"""What every peer shares: its flags, its engine's set-up and its line protocol.

A peer prints `{"ready": true, "version": ...}`, then answers each JSON line on stdin with one on
stdout, until stdin closes. `{"op": NAME, ...}` calls the operation of that name with the other
fields, and gets `{"ms": ...}`, or `{"error": ...}` if it failed.
"""

import argparse
import json
import os
import sys
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import onnxruntime
import torch

Result = TypeVar("Result")
Tensors = Sequence[torch.Tensor]
Network = Callable[..., Tensors]
Operations = Mapping[str, Callable[..., float]]

# ONNX opsets. From 23 on, attention is exported as one operator, which is not always the faster.
PLAIN_ATTENTION = 20
FUSED_ATTENTION = 23

# The most that an export's output may differ from PyTorch's, as a share of its largest value.
EXPORT_TOLERANCE = 2e-3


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


class PyTorch:
    """Runs modules as they are."""

    version = f"PyTorch {version('torch')}, transformers {version('transformers')}"

    def load(self, name: str, module: torch.nn.Module, example: Tensors, opset: int) -> Network:
        # Channels last is the layout that oneDNN's convolutions work in.
        module.to(memory_format=torch.channels_last)
        network = torch.inference_mode()(module.__call__)
        network(*example)  # The first run builds kernels and allocates.
        return network


class OnnxRuntime:
    """Runs modules through their ONNX exports, which it makes on first use."""

    version = f"ONNX Runtime {onnxruntime.__version__}"

    def __init__(self, cache_dir: Path) -> None:
        self.cache_dir = cache_dir

    def load(self, name: str, module: torch.nn.Module, example: Tensors, opset: int) -> Network:
        """Prepares `module` for exactly `example`'s shapes, which `name` must identify."""
        path = self.cache_dir / f"{name}-opset{opset}.onnx"
        if not path.exists():
            self._export(module, example, opset, path)
        network = self._open(path)
        network(*example)  # The first run plans memory and allocates.
        return network

    def _export(self, module: torch.nn.Module, example: Tensors, opset: int, path: Path) -> None:
        # Only a whole, checked export gets the final name.
        partial = path.with_suffix(".partial")
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.onnx.export(
            module.eval(),
            tuple(example),
            partial,
            opset_version=opset,
            external_data=False,
            verbose=False,
        )
        for actual, expected in zip(self._open(partial)(*example), module(*example), strict=True):
            tolerance = EXPORT_TOLERANCE * expected.abs().max().item()
            torch.testing.assert_close(actual, expected, rtol=0, atol=tolerance)
        partial.replace(path)

    @staticmethod
    def _open(path: Path) -> Network:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.intra_op_num_threads = usable_cores()
        # Threads spin within a run, which is fastest, and stop when it ends.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        names = [argument.name for argument in session.get_inputs()]

        def run(*inputs: torch.Tensor) -> Tensors:
            feed = {name: tensor.numpy() for name, tensor in zip(names, inputs, strict=True)}
            return [torch.from_numpy(output) for output in session.run(None, feed)]

        return run


Engine = PyTorch | OnnxRuntime


def wait_until_idle() -> None:
    """Waits, for a second at most, until no thread spins: the server is timed next.

    OpenMP's workers spin for a while after their last job. Forbidding that would slow PyTorch.
    """
    interval = 0.01
    for _ in range(100):
        before = time.process_time()
        time.sleep(interval)
        if time.process_time() - before < interval / 10:
            return


def answer(operations: Operations, line: str) -> dict[str, Any]:
    try:
        request = json.loads(line)
        return {"ms": operations[request.pop("op")](**request)}
    except Exception as error:
        traceback.print_exc()
        return {"error": f"{type(error).__name__}: {error}"}


def serve(
    description: str | None,
    set_up: Callable[[Engine], Operations],
    engines: Sequence[str] = ("onnxruntime", "pytorch"),
) -> None:
    """Runs a peer whose operations `set_up` builds. Each returns the milliseconds to report."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--engine", choices=engines, required=True)
    parser.add_argument("--cache-dir", type=Path, required=True, help="where ONNX exports are kept")
    arguments = parser.parse_args()

    # Libraries print to stdout, native ones too. Send all that to stderr, and keep the pipe.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def reply(message: Mapping[str, Any]) -> None:
        wait_until_idle()
        print(json.dumps(message), file=replies, flush=True)

    torch.set_num_threads(usable_cores())
    torch.set_grad_enabled(False)
    engine = PyTorch() if arguments.engine == "pytorch" else OnnxRuntime(arguments.cache_dir)
    operations = set_up(engine)
    reply({"ready": True, "version": engine.version})
    for line in sys.stdin:
        reply(answer(operations, line))
