"""Writes the objects that transformers' DETR finds at f32, at its processor's default size."""

from pathlib import Path

import torch
from transformers import DetrForObjectDetection, DetrImageProcessor

from common import Json, parse_arguments, read_photo, write_reference

MODEL = "facebook/detr-resnet-50"
REVISION = "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"

MIN_SCORE = 0.5


def detect(model: DetrForObjectDetection, processor: DetrImageProcessor, path: Path) -> Json:
    """Lists objects best first, each box as `[left, top, right, bottom]` in the photo's pixels."""
    photo = read_photo(path)
    inputs = processor(images=photo, return_tensors="pt")
    [found] = processor.post_process_object_detection(
        model(**inputs), MIN_SCORE, [(photo.height, photo.width)]
    )
    objects = [
        {
            "label": model.config.id2label[found["labels"][index].item()],
            "score": round(found["scores"][index].item(), 6),
            "box": [round(edge, 3) for edge in found["boxes"][index].tolist()],
        }
        for index in found["scores"].argsort(descending=True)
    ]
    return {
        "photo": path.name,
        "input_size": list(inputs.pixel_values.shape[2:]),
        "objects": objects,
    }


@torch.inference_mode()
def main() -> None:
    arguments = parse_arguments(__doc__, "detr.json")
    model = DetrForObjectDetection.from_pretrained(MODEL, revision=REVISION, dtype=torch.float32)
    processor = DetrImageProcessor.from_pretrained(MODEL, revision=REVISION)
    cases = [detect(model, processor, path) for path in arguments.photos]
    write_reference(arguments.output, MODEL, REVISION, cases)


if __name__ == "__main__":
    main()
