"""Runs modules through their ONNX exports, which it makes, quantizes and races on first use."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import onnxruntime
import torch

from onnx_int8 import quantize
from peer import Network, Tensors, timed, usable_cores

# From 23 on, attention is exported as one operator, which is not always the faster.
OPSETS = (20, 23)
# The most that an export's output may differ from PyTorch's, as a share of its largest value.
EXPORT_TOLERANCE = 2e-3
RACE_MS = 3000
MIN_RACE_ROUNDS = 3


def open_network(model: Path | bytes) -> Network:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = usable_cores()
    # Threads spin within a run, which is fastest, and stop when it ends.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [argument.name for argument in session.get_inputs()]

    def run(*inputs: torch.Tensor) -> Tensors:
        feed = {name: tensor.numpy() for name, tensor in zip(names, inputs, strict=True)}
        return [torch.from_numpy(output) for output in session.run(None, feed)]

    return run


def cached(path: Path, write: Callable[[Path], object]) -> Path:
    """Makes a file unless it exists. Only a whole one gets the final name."""
    if not path.exists():
        partial = path.with_suffix(".partial")
        path.parent.mkdir(parents=True, exist_ok=True)
        write(partial)
        partial.replace(path)
    return path


def export(module: torch.nn.Module, example: Tensors, opset: int, path: Path) -> None:
    torch.onnx.export(
        module.eval(), tuple(example), path, opset_version=opset, external_data=False, verbose=False
    )
    for actual, expected in zip(open_network(path)(*example), module(*example), strict=True):
        tolerance = EXPORT_TOLERANCE * expected.abs().max().item()
        torch.testing.assert_close(actual, expected, rtol=0, atol=tolerance)


def fastest(paths: list[Path], example: Tensors) -> Path:
    """Runs the models in turns, and judges each by its best time, which noise cannot improve."""
    networks = {path: open_network(path) for path in paths}
    times_ms: dict[Path, list[float]] = {path: [] for path in paths}
    while len(times_ms[paths[0]]) < MIN_RACE_ROUNDS or sum(map(sum, times_ms.values())) < RACE_MS:
        for path, network in networks.items():
            times_ms[path].append(timed(network, *example)[1])
    for path in paths:
        print(f"{path.name}: {min(times_ms[path]):.1f} ms", file=sys.stderr)
    return min(paths, key=lambda path: min(times_ms[path]))


class OnnxRuntime:
    def __init__(self, cache_dir: Path, *, is_int8: bool) -> None:
        self.cache_dir = cache_dir
        self.suffix = "-int8" if is_int8 else ""
        self.version = f"ONNX Runtime {onnxruntime.__version__}"

    def load(
        self,
        name: str,
        module: torch.nn.Module,
        example: Tensors,
        calibration: Iterable[Tensors] | None = None,
    ) -> Network:
        def race(choice: Path) -> None:
            samples = list(calibration or []) if self.suffix else []
            paths = [self._model(name, module, example, opset, samples) for opset in OPSETS]
            choice.write_text(fastest(paths, example).name)

        # Delete this file to race again, as on another CPU.
        choice = cached(self.cache_dir / f"{name}{self.suffix}.fastest", race)
        network = open_network(self.cache_dir / choice.read_text())
        network(*example)  # The first run plans memory and allocates.
        return network

    def _model(
        self,
        name: str,
        module: torch.nn.Module,
        example: Tensors,
        opset: int,
        calibration: list[Tensors],
    ) -> Path:
        exported = cached(
            self.cache_dir / f"{name}-opset{opset}.onnx",
            lambda path: export(module, example, opset, path),
        )
        if not self.suffix:
            return exported
        return cached(
            exported.with_stem(exported.stem + self.suffix),
            lambda path: quantize(exported, path, calibration),
        )
