"""Exports detectors with their makers' own code, and saves what that code finds in a picture.

Its argument is a folder, where each case gets NAME.onnx, NAME.png and NAME.json. Cases that are there are kept.
The weights are random, and scaled so that each picture gives a spread of scores.
"""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

PHOTO = Path(__file__).resolve().parents[1] / "fixtures" / "photos" / "astronaut.png"
LABELS = ["cat", "it's a dog", "crème, brûlée"]
Case = dict[str, Any]


def picture_at(stem: Path, size: tuple[int, int]) -> Image.Image:
    """Random weights magnify any difference between two libraries' filters, so a case's size needs no scaling."""
    picture = Image.open(PHOTO).convert("RGB").resize(size)
    picture.save(stem.with_suffix(".png"))
    return picture


def pixels_of(picture: Image.Image) -> torch.Tensor:
    return torch.from_numpy(np.array(picture)).permute(2, 0, 1)[None] / 255


def objects(labels: list[str], scores: list[float], boxes: list[list[float]]) -> list[Case]:
    return [
        {"label": label, "score": score, "box": box} for label, score, box in zip(labels, scores, boxes, strict=True)
    ]


def enliven(model: torch.nn.Module, heads: list[torch.nn.Module], run: Callable[[], object]) -> None:
    """Fits the batch norms to the picture, and spreads the logits of each class head around -4."""

    def standardize(head: torch.nn.Module, _: object, logits: torch.Tensor) -> None:
        by_class = logits.movedim(1 if logits.ndim == 4 else -1, 0).flatten(1)
        gain = 1.5 / by_class.std(1)
        head.weight.mul_(gain.view(-1, *[1] * (head.weight.ndim - 1)))
        head.bias.copy_((head.bias - by_class.mean(1)) * gain - 4)

    def fit(norm: torch.nn.Module, inputs: tuple[torch.Tensor]) -> None:
        norm.running_var.fill_(inputs[0].square().mean() * 2)

    norms = [module for module in model.eval().modules() if "BatchNorm2d" in type(module).__name__]
    hooks = [norm.register_forward_pre_hook(fit) for norm in norms]
    hooks += [head.register_forward_hook(standardize) for head in heads]
    with torch.no_grad():
        run()
    for hook in hooks:
        hook.remove()


def ultralytics_case(stem: Path, architecture: str, **options: object) -> Case:
    from ultralytics import RTDETR, YOLO
    from ultralytics.nn.tasks import DetectionModel, RTDETRDetectionModel

    is_detr = architecture.startswith("rtdetr")
    wrapper, network = (RTDETR, RTDETRDetectionModel) if is_detr else (YOLO, DetectionModel)
    picture = picture_at(stem, (320, 320) if is_detr else (320, 201))
    model = wrapper(f"{architecture}.yaml")
    arguments = model.model.args
    model.model = network(f"{architecture}.yaml", nc=len(LABELS), verbose=False)
    model.model.names, model.model.task, model.model.args = dict(enumerate(LABELS)), "detect", arguments
    head = model.model.model[-1]
    if is_detr:
        heads = [head.dec_score_head[-1]]
    else:
        heads = [branch[-1] for branch in [*head.cv3, *getattr(head, "one2one_cv3", [])]]
    enliven(model.model, heads, lambda: model.model(pixels_of(picture.resize((320, 320)))))
    shutil.move(model.export(format="onnx", imgsz=320, **options), stem.with_suffix(".onnx"))
    [result] = wrapper(str(stem.with_suffix(".onnx"))).predict(picture, imgsz=320, conf=0.25, verbose=False)
    labels = [LABELS[int(index)] for index in result.boxes.cls]
    return {"objects": objects(labels, result.boxes.conf.tolist(), result.boxes.xyxy.tolist())}


def refused_case(stem: Path, architecture: str, word: str) -> Case:
    from ultralytics import YOLO

    shutil.move(YOLO(f"{architecture}.yaml").export(format="onnx", imgsz=64), stem.with_suffix(".onnx"))
    return {"refused": word}


def rf_detr_case(stem: Path) -> Case:
    from rfdetr import RFDETRNano

    picture = picture_at(stem, (384, 384))
    model = RFDETRNano(pretrain_weights=None, num_classes=len(LABELS), device="cpu")
    model.model.class_names = LABELS
    network = model.model.model
    mean, deviation = (torch.tensor(values).view(3, 1, 1) for values in (model.means, model.stds))
    enliven(network, [network.class_embed], lambda: network((pixels_of(picture) - mean) / deviation))
    found = model.predict(picture, threshold=0.25)
    model.export(output_dir="rf-detr", verbose=False)
    shutil.move(next(Path("rf-detr").glob("*.onnx")), stem.with_suffix(".onnx"))
    every = objects(found.data["class_name"].tolist(), found.confidence.tolist(), found.xyxy.tolist())
    return {"objects": [found for found in every if found["label"] in LABELS]}


def transformers_case(stem: Path, family: str) -> Case:
    """With the inputs and outputs that Optimum gives these models."""
    import transformers

    picture, labels = picture_at(stem, (320, 320)), ["a", "b", "c"]
    config = getattr(transformers, f"{family}Config")(num_labels=len(labels), num_queries=100, decoder_layers=2)
    model = getattr(transformers, f"{family}ForObjectDetection")(config)
    processor = transformers.RTDetrImageProcessor(size={"height": 320, "width": 320})
    pixels = processor(images=picture, return_tensors="pt").pixel_values
    enliven(model, [model.model.decoder.class_embed[-1]], lambda: model(pixels))

    class Outputs(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, pixel_values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
            output = self.model(pixel_values)
            return output.logits, output.pred_boxes

    with torch.no_grad():
        [found] = processor.post_process_object_detection(model(pixels), 0.25, [picture.size[::-1]])
    names = {"input_names": ["pixel_values"], "output_names": ["logits", "pred_boxes"]}
    torch.onnx.export(Outputs().eval(), (pixels,), stem.with_suffix(".onnx"), opset_version=17, dynamo=False, **names)
    named = [labels[index] for index in found["labels"].tolist()]
    return {"labels": labels, "objects": objects(named, found["scores"].tolist(), found["boxes"].tolist())}


CASES: dict[str, Callable[[Path], Case]] = {
    "yolo8": partial(ultralytics_case, architecture="yolov8n"),
    "yolo11-nms": partial(ultralytics_case, architecture="yolo11n", nms=True),
    "yolo11-dynamic": partial(ultralytics_case, architecture="yolo11n", dynamic=True),
    "yolo26": partial(ultralytics_case, architecture="yolo26n"),
    "yolo26-end-to-end": partial(ultralytics_case, architecture="yolo26n", nms=False),
    "rf-detr": rf_detr_case,
    "rt-detr": partial(transformers_case, family="RTDetrV2"),
    "d-fine": partial(transformers_case, family="DFine"),
    "ultralytics-rt-detr": partial(ultralytics_case, architecture="rtdetr-l"),
    "yolo9": partial(ultralytics_case, architecture="yolov9t"),
    "yolo10": partial(ultralytics_case, architecture="yolov10n", nms=False),
    "yolo12": partial(ultralytics_case, architecture="yolo12n"),
    "segmenter": partial(refused_case, architecture="yolo11n-seg", word="segment"),
    "pose": partial(refused_case, architecture="yolo11n-pose", word="pose"),
    "classifier": partial(refused_case, architecture="yolo11n-cls", word="classify"),
}


def main(folder: Path, names: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        # Ultralytics would otherwise report its use, and install packages.
        os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=scratch)
        os.chdir(scratch)
        for name in names or CASES:
            expected = folder / f"{name}.json"
            if not expected.exists():
                torch.manual_seed(0)
                expected.write_text(json.dumps(CASES[name](folder / name)))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
