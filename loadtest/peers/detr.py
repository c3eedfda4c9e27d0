"""Runs DETR ResNet-50 (`detect`). Its time is the network's: no reading, resizing or picking."""

from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import torch
from PIL import Image, ImageOps
from transformers import DetrForObjectDetection

from peer import Engine, Json, Network, Operations, Tensors, serve, timed

MODEL = "facebook/detr-resnet-50"
REVISION = "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"

LONG_SIDE = 1333
PHOTOS = Path(__file__).resolve().parents[2] / "tests" / "fixtures" / "photos"


class Detector(torch.nn.Module):
    """Pixels to each query's class logits and box."""

    def __init__(self, model: DetrForObjectDetection) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: torch.Tensor) -> Tensors:
        output = self.model(pixel_values=pixels)
        return output.logits, output.pred_boxes


def set_up(engine: Engine) -> Operations:
    # Processors need torchvision, which the GPU peer does without.
    from transformers import DetrImageProcessor

    model = DetrForObjectDetection.from_pretrained(MODEL, revision=REVISION, dtype=torch.float32)
    processor = DetrImageProcessor.from_pretrained(MODEL, revision=REVISION)
    # Static shapes run fastest, so each input size gets a network of its own.
    networks: dict[str, Network] = {}

    def to_pixels(picture: Image.Image, short_side: int) -> torch.Tensor:
        size = {"shortest_edge": short_side, "longest_edge": LONG_SIDE}
        return processor(images=picture.convert("RGB"), size=size, return_tensors="pt").pixel_values

    def calibration(size: tuple[int, int], short_side: int) -> Iterator[Tensors]:
        for photo in sorted(PHOTOS.glob("*.png")):
            yield [to_pixels(ImageOps.fit(Image.open(photo), size), short_side)]

    def detect(image: str, short_side: int, threshold: float) -> Json:
        picture = Image.open(image)
        pixels = to_pixels(picture, short_side)
        name = f"detr-{REVISION[:8]}-{pixels.shape[2]}x{pixels.shape[3]}"
        if name not in networks:
            samples = calibration(picture.size, short_side)
            networks[name] = engine.load(name, Detector(model), [pixels], samples)
        (logits, boxes), milliseconds = timed(networks[name], pixels)
        [found] = processor.post_process_object_detection(
            SimpleNamespace(logits=logits, pred_boxes=boxes), threshold, [picture.size[::-1]]
        )
        # The server keeps boxes inside the picture.
        inside = found["boxes"].clamp(min=0).minimum(torch.tensor(picture.size * 2))
        objects = [
            {"label": model.config.id2label[label], "box": box}
            for label, box in zip(found["labels"].tolist(), inside.tolist(), strict=True)
        ]
        return {"ms": milliseconds, "objects": objects}

    return {"detect": detect}


if __name__ == "__main__":
    serve(__doc__, set_up)
