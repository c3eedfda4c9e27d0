"""Times DETR ResNet-50's network (`detect`), without reading, resizing or picking boxes."""

import torch
from PIL import Image
from transformers import DetrForObjectDetection, DetrImageProcessor

from peer import FUSED_ATTENTION, Engine, Network, Operations, Tensors, serve, timed

MODEL = "facebook/detr-resnet-50"
REVISION = "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"


class Detector(torch.nn.Module):
    """Pixels to each query's class logits and box."""

    def __init__(self, model: DetrForObjectDetection) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: torch.Tensor) -> Tensors:
        output = self.model(pixel_values=pixels)
        return output.logits, output.pred_boxes


def set_up(engine: Engine) -> Operations:
    detector = Detector(
        DetrForObjectDetection.from_pretrained(MODEL, revision=REVISION, dtype=torch.float32)
    )
    processor = DetrImageProcessor.from_pretrained(MODEL, revision=REVISION)
    # Static shapes run fastest, so each input size gets a network of its own.
    networks: dict[str, Network] = {}

    def detect(image: str, short_side: int = 800, long_side: int = 1333) -> float:
        size = {"shortest_edge": short_side, "longest_edge": long_side}
        pixels = processor(
            images=Image.open(image).convert("RGB"), size=size, return_tensors="pt"
        ).pixel_values
        name = f"detr-{REVISION[:8]}-{pixels.shape[2]}x{pixels.shape[3]}"
        if name not in networks:
            networks[name] = engine.load(name, detector, [pixels], FUSED_ATTENTION)
        return timed(networks[name], pixels)[1]

    return {"detect": detect}


if __name__ == "__main__":
    serve(__doc__, set_up)
