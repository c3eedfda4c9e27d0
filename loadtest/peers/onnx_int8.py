"""ONNX Runtime's own int8 quantization, in the form that it runs fastest."""

import tempfile
from pathlib import Path

import onnx
from onnxruntime import quantization

from peer import Json, Tensors


class Samples(quantization.CalibrationDataReader):
    def __init__(self, graph: onnx.GraphProto, samples: list[Tensors]) -> None:
        names = [argument.name for argument in graph.input]
        self.feeds = (
            {name: tensor.numpy() for name, tensor in zip(names, sample, strict=True)}
            for sample in samples
        )

    def get_next(self) -> Json | None:
        return next(self.feeds, None)


def backbone_nodes(graph: onnx.GraphProto) -> list[str]:
    """Names the convolutions and all that feeds them, so that activations stay 8-bit between."""
    names, needed = [], set()
    for node in reversed(graph.node):
        if node.op_type == "Conv" or needed.intersection(node.output):
            names.append(node.name)
            needed.update(node.input)
    return names


def quantize(source: Path, target: Path, calibration: list[Tensors]) -> None:
    """Quantizes linear layers dynamically and, given `calibration`, convolutions statically.

    Dynamic convolutions (`ConvInteger`) are slow, so without calibration they stay f32.
    """
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "prepared.onnx"
        quantization.quant_pre_process(source, model, skip_symbolic_shape=True)
        if calibration:
            graph = onnx.load(model).graph
            prepared, model = model, Path(folder) / "static.onnx"
            quantization.quantize_static(
                prepared,
                model,
                Samples(graph, calibration),
                quant_format=quantization.QuantFormat.QDQ,
                op_types_to_quantize=["Conv", "Add", "Relu", "MaxPool"],
                nodes_to_quantize=backbone_nodes(graph),
                per_channel=True,
                activation_type=quantization.QuantType.QUInt8,
            )
        quantization.quantize_dynamic(
            model, target, op_types_to_quantize=["MatMul"], per_channel=True
        )
