"""Writes tiny ONNX graphs with each exporter's inputs, outputs and metadata into the folder that its argument names.

Each finds one dog, at 10% to 50% of the width and 10% to 80% of the height of a picture twice as wide as it is high.
Its score, or its logit, is the mean of the input's red plane, which shows how the picture was padded and scaled.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SIDE_PIXELS = 64
# This stands for the mean of the red plane in an output's values.
RED = np.nan
CENTRED_FRACTIONS = [0.3, 0.45, 0.4, 0.7]
ULTRALYTICS = {"task": "detect", "stride": "32", "imgsz": "[64, 64]", "names": "{0: \"it's a cat\", 1: 'dog'}"}
RF_DETR = {"task": "detect", "means": [0.5] * 3, "stds": [0.25] * 3, "class_id_to_name": {"0": "cat", "1": "dog"}}


def graph(
    outputs: dict[str, object], metadata: dict[str, str], picture: str = "images", shape: list[object] | None = None
) -> onnx.ModelProto:
    constants = {"first": np.array([0], np.int64)}
    nodes = [
        helper.make_node("Gather", [picture, "first"], ["plane"], axis=1),
        helper.make_node("ReduceMean", ["plane"], ["red"], keepdims=0),
    ]
    declared = []
    for name, listed in outputs.items():
        values = np.array([listed], np.float32)
        constants |= {f"{name}_rest": np.nan_to_num(values), f"{name}_mask": np.isnan(values).astype(np.float32)}
        nodes.append(helper.make_node("Mul", [f"{name}_mask", "red"], [f"{name}_red"]))
        nodes.append(helper.make_node("Add", [f"{name}_rest", f"{name}_red"], [name]))
        declared.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, values.shape))
    inputs = [helper.make_tensor_value_info(picture, TensorProto.FLOAT, shape or [1, 3, SIDE_PIXELS, SIDE_PIXELS])]
    weights = [numpy_helper.from_array(values, name) for name, values in constants.items()]
    body = helper.make_graph(nodes, "detector", inputs, declared, weights)
    model = helper.make_model(body, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, metadata)
    return model


def anchors(top_pixels: int) -> np.ndarray:
    """The dog, a less likely box over it, and boxes of nothing."""
    dog = [19.2, 14.4 + top_pixels, 25.6, 22.4]
    return np.array([[*dog, 0, RED], [20, *dog[1:], 0, 0.6], *[[0] * 6] * 6]).T


def with_target_size() -> onnx.ModelProto:
    """What RT-DETR's and D-FINE's own repositories export."""
    model = graph({"fractions": [[0.1, 0.1, 0.5, 0.8]] * 2, "classes": [1, 0], "scores": [RED, 0]}, {})
    model.graph.input.append(helper.make_tensor_value_info("orig_target_sizes", TensorProto.INT64, ["N", 2]))
    model.graph.node.extend(
        [
            helper.make_node("Cast", ["orig_target_sizes"], ["size"], to=TensorProto.FLOAT),
            helper.make_node("Concat", ["size", "size"], ["lengths"], axis=1),
            helper.make_node("Mul", ["fractions", "lengths"], ["boxes"]),
            helper.make_node("Cast", ["classes"], ["labels"], to=TensorProto.INT64),
        ]
    )
    model.graph.output[0].name = "boxes"
    model.graph.output[1].CopyFrom(helper.make_tensor_value_info("labels", TensorProto.INT64, [1, 2]))
    return model


def with_external_data(folder: Path) -> onnx.ModelProto:
    """It would be a sound detector if the file beside it were read."""
    model = graph({"output0": anchors(16)}, ULTRALYTICS)
    weights = model.graph.initializer[1]
    (folder / "weights.bin").write_bytes(weights.raw_data)
    onnx.external_data_helper.set_external_data(weights, "weights.bin", 0, len(weights.raw_data))
    weights.ClearField("raw_data")
    return model


def greedy() -> onnx.ModelProto:
    """It asks for 6 GB."""
    model = graph({"output0": anchors(16)}, ULTRALYTICS)
    model.graph.initializer.append(numpy_helper.from_array(np.array([40_000, 40_000], np.int64), "huge"))
    model.graph.node.append(helper.make_node("Expand", ["red", "huge"], ["output1"]))
    model.graph.output.append(helper.make_tensor_value_info("output1", TensorProto.FLOAT, None))
    return model


def main(folder: Path) -> None:
    boxes = [CENTRED_FRACTIONS] * 2
    rf_detr = {"dets": boxes, "labels": [[-9, RED, -9], [-9, -9, 9]]}
    rt_detr = ULTRALYTICS | {"head": "RTDETRDecoder"}
    models = {
        "yolo": graph({"output0": anchors(16)}, ULTRALYTICS),
        "yolo-dynamic": graph({"output0": anchors(0)}, ULTRALYTICS, shape=["batch", 3, "height", "width"]),
        "yolo-nms": graph({"output0": [[6.4, 19.2, 32, 41.6, RED, 1], *[[0] * 6] * 299]}, ULTRALYTICS),
        "ultralytics-rt-detr": graph({"output0": [[*CENTRED_FRACTIONS, RED, 1]]}, rt_detr),
        "older-ultralytics-rt-detr": graph({"output0": [[*CENTRED_FRACTIONS, 0, 0.9]]}, rt_detr),
        "rf-detr": graph(rf_detr, {"rfdetr_inference": json.dumps(RF_DETR)}, "input"),
        "older-rf-detr": graph(rf_detr, {}, "input"),
        "transformers-rt-detr": graph({"logits": [[-9, RED], [-9, -9]], "pred_boxes": boxes}, {}, "pixel_values"),
        "d-fine": with_target_size(),
        "segmenter": graph({"output0": anchors(16), "output1": [[[0]]]}, ULTRALYTICS | {"task": "segment"}),
        "pose": graph({"output0": anchors(16)}, ULTRALYTICS | {"task": "pose"}),
        "classifier": graph({"output0": [RED, 0, 0]}, {}),
        "softmax-detr": graph({"logits": [[RED, 9]] * 2, "pred_boxes": boxes}, {}, "pixel_values"),
        "batched": graph({"output0": anchors(16)}, ULTRALYTICS, shape=[8, 3, 64, 64]),
        "external": with_external_data(folder),
        "greedy": greedy(),
    }
    for name, model in models.items():
        (folder / name).write_bytes(model.SerializeToString())
    print(json.dumps(list(models)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
