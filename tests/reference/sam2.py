"""Writes the masks that transformers' SAM 2.1 gives at f32 for a seeded spread of prompts."""

import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from pycocotools import mask as coco_mask
from transformers import Sam2Model, Sam2Processor

from common import Json, parse_arguments, read_photo, write_reference

MODEL = "facebook/sam2.1-hiera-tiny"
REVISION = "de431c4043854a71d8101e17995dfe596bf101a5"

GRID = 3


def draw_prompts(name: str, width: int, height: int) -> Iterator[Json]:
    """Yields a click in each cell of a grid, then one prompt of every other kind."""
    # Seeded by name, so that adding a photo leaves the other photos' prompts alone.
    generator = random.Random(name)

    def position(left: float, top: float, span: float) -> tuple[int, int]:
        """A pixel in the square that starts at (left, top), all as fractions of the photo."""
        x, y = left + span * generator.random(), top + span * generator.random()
        return int(x * width), int(y * height)

    def point(left: float, top: float, span: float, label: int = 1) -> Json:
        x, y = position(left, top, span)
        return {"x": x, "y": y, "label": label}

    def central_point() -> Json:
        return point(0.4, 0.4, 0.2)

    def box() -> list[int]:
        return [*position(0.1, 0.1, 0.25), *position(0.65, 0.65, 0.25)]

    for row in range(GRID):
        for column in range(GRID):
            yield {"points": [point(column / GRID, row / GRID, 1 / GRID)], "box": None}
    yield {"points": [central_point(), point(0, 0, 0.3, label=0)], "box": None}
    yield {"points": [central_point(), central_point(), point(0.7, 0.7, 0.3, label=0)], "box": None}
    yield {"points": [], "box": box()}
    yield {"points": [central_point()], "box": box()}


def processor_arguments(prompt: Json) -> Json:
    """Nests a prompt as the processor wants it: by image, then by object."""
    arguments: Json = {}
    if points := prompt["points"]:
        arguments["input_points"] = [[[[point["x"], point["y"]] for point in points]]]
        arguments["input_labels"] = [[[point["label"] for point in points]]]
    if prompt["box"]:
        arguments["input_boxes"] = [[prompt["box"]]]
    return arguments


def encode_rle(mask: torch.Tensor) -> Json:
    rle = coco_mask.encode(np.asfortranarray(mask.numpy(), dtype=np.uint8))
    return {"size": rle["size"], "counts": rle["counts"].decode("ascii")}


def segment(model: Sam2Model, processor: Sam2Processor, path: Path) -> Iterator[Json]:
    """Encodes a photo once, and yields a case for each of its prompts."""
    photo = read_photo(path)
    embeddings = model.get_image_embeddings(
        processor(images=photo, return_tensors="pt").pixel_values
    )
    for prompt in draw_prompts(path.name, photo.width, photo.height):
        sizes = [[photo.height, photo.width]]
        inputs = processor(original_sizes=sizes, return_tensors="pt", **processor_arguments(prompt))
        del inputs["original_sizes"]
        output = model(image_embeddings=embeddings, multimask_output=True, **inputs)
        masks = processor.post_process_masks(output.pred_masks, sizes)[0][0]
        scores = output.iou_scores[0, 0]
        candidates = [
            {"score": round(scores[index].item(), 6), "rle": encode_rle(masks[index])}
            for index in scores.argsort(descending=True)
        ]
        yield {"photo": path.name, **prompt, "masks": candidates}


@torch.inference_mode()
def main() -> None:
    arguments = parse_arguments(__doc__, "sam2.json")
    model = Sam2Model.from_pretrained(MODEL, revision=REVISION, dtype=torch.float32)
    processor = Sam2Processor.from_pretrained(MODEL, revision=REVISION)
    cases = [case for path in arguments.photos for case in segment(model, processor, path)]
    write_reference(arguments.output, MODEL, REVISION, cases)


if __name__ == "__main__":
    main()
