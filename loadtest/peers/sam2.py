"""Runs SAM 2.1-tiny: its image encoder (`encode`), and its prompt and mask stages (`click`).

`masks` is `click` for the accuracy check: it returns the three candidates in place of a time.
"""

import functools

import numpy as np
import torch
from PIL import Image
from transformers import Sam2Model

from peer import Engine, Json, Network, Operations, Tensors, serve, timed

MODEL = "facebook/sam2.1-hiera-tiny"
REVISION = "de431c4043854a71d8101e17995dfe596bf101a5"

SIDE = 1024
# The model reads a box as two points with these labels.
CORNER_LABELS = [2, 3]


class Encoder(torch.nn.Module):
    """Pixels to the three feature maps that the decoder reads."""

    def __init__(self, model: Sam2Model) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: torch.Tensor) -> Tensors:
        return self.model.get_image_embeddings(pixels)


class Decoder(torch.nn.Module):
    """Points, their labels and the feature maps to three masks' logits and their scores."""

    def __init__(self, model: Sam2Model) -> None:
        super().__init__()
        self.model = model
        # `Sam2Model.forward` would compute this constant again for every click.
        self.register_buffer("positions", model.get_image_wide_positional_embeddings())

    def forward(
        self, points: torch.Tensor, labels: torch.Tensor, *features: torch.Tensor
    ) -> Tensors:
        sparse, dense = self.model.get_prompt_embeddings(input_points=points, input_labels=labels)
        masks, scores, *_ = self.model.mask_decoder(
            image_embeddings=features[-1],
            image_positional_embeddings=self.positions,
            sparse_prompt_embeddings=sparse,
            dense_prompt_embeddings=dense,
            multimask_output=True,
            high_resolution_features=list(features[:-1]),
        )
        return masks, scores


def to_prompt(points: list[Json], box: list[float] | None, size: tuple[int, int]) -> Tensors:
    """Turns a prompt in the pixels of a picture of `size` into the decoder's points and labels."""
    places = [[point["x"], point["y"]] for point in points] + ([box[:2], box[2:]] if box else [])
    labels = [point["label"] for point in points] + (CORNER_LABELS if box else [])
    return torch.tensor([[places]]) * SIDE / torch.tensor(size), torch.tensor([[labels]])


def to_rle(logits: torch.Tensor, height: int, width: int) -> Json:
    """Resizes a mask's logits to the picture, and returns COCO's uncompressed run lengths."""
    resized = torch.nn.functional.interpolate(logits[None, None], (height, width), mode="bilinear")
    by_column = (resized[0, 0] > 0).numpy().ravel(order="F")
    edges = np.flatnonzero(np.diff(by_column, prepend=False))
    counts = np.diff(edges, prepend=0, append=by_column.size)
    return {"size": [height, width], "counts": counts.tolist()}


def set_up(engine: Engine) -> Operations:
    # Processors need torchvision, which the GPU peer does without.
    from transformers import Sam2Processor

    model = Sam2Model.from_pretrained(MODEL, revision=REVISION, dtype=torch.float32)
    processor = Sam2Processor.from_pretrained(MODEL, revision=REVISION)
    name = f"sam2-{REVISION[:8]}"
    picture = Image.radial_gradient("L")
    features: Tensors = []

    def to_pixels() -> torch.Tensor:
        return processor(images=picture.convert("RGB"), return_tensors="pt").pixel_values

    @functools.cache
    def encoder() -> Network:
        return engine.load(f"{name}-encoder", Encoder(model), [to_pixels()])

    @functools.cache
    def decoder(point_count: int) -> Network:
        prompt = to_prompt([{"x": 1, "y": 1, "label": 1}] * point_count, None, (2, 2))
        return engine.load(f"{name}-decoder-{point_count}", Decoder(model), [*prompt, *features])

    def decode(points: list[Json], box: list[float] | None) -> tuple[Tensors, float]:
        places, labels = to_prompt(points, box, picture.size)
        return timed(decoder(labels.numel()), places, labels, *features)

    def encode(image: str) -> Json:
        nonlocal picture, features
        picture = Image.open(image)
        features, milliseconds = timed(encoder(), to_pixels())
        return {"ms": milliseconds}

    def click(points: list[Json]) -> Json:
        return {"ms": decode(points, None)[1]}

    def masks(points: list[Json], box: list[float] | None) -> Json:
        candidates = decode(points, box)[0][0][0, 0]
        return {"masks": [{"rle": to_rle(it, picture.height, picture.width)} for it in candidates]}

    return {"encode": encode, "click": click, "masks": masks}


if __name__ == "__main__":
    serve(__doc__, set_up)
