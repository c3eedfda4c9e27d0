"""Tracks objects with SAM 2.1-tiny: `start` fills the model's memory, and `step` does one frame."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from transformers import Sam2VideoConfig, Sam2VideoInferenceSession, Sam2VideoModel

from peer import Engine, Json, Operations, serve, timed
from sam2 import CORNER_LABELS, MODEL, REVISION


def load(source: str | Path, side: int, **options: Any) -> Sam2VideoModel:
    """Loads the model for frames of `side` pixels."""
    config = Sam2VideoConfig.from_pretrained(source, revision=options.get("revision", "main"))
    config.image_size = config.prompt_encoder_config.image_size = side
    config.memory_attention_rope_feat_sizes = [side // 16] * 2
    config.vision_config.backbone_feature_sizes = [[side // stride] * 2 for stride in (4, 8, 16)]
    model = Sam2VideoModel.from_pretrained(source, config=config, **options)
    return model.to(memory_format=torch.channels_last)


@torch.inference_mode()
def track(
    model: Sam2VideoModel, frames: torch.Tensor, corners: torch.Tensor
) -> Iterator[torch.Tensor]:
    """Yields each frame's mask logits, from two corners per object on the first frame."""
    session = Sam2VideoInferenceSession(
        frames,
        *frames.shape[2:],
        inference_device=model.device,
        inference_state_device=model.device,
        dtype=model.dtype,
    )
    for identity, box in enumerate(corners):
        prompt = {"point_coords": box[None, None], "point_labels": torch.tensor([[CORNER_LABELS]])}
        session.add_point_inputs(session.obj_id_to_idx(identity), 0, prompt)
    session.obj_with_new_inputs = list(range(len(corners)))
    for output in model.propagate_in_video_iterator(session, start_frame_idx=0):
        yield output.pred_masks.cpu()


def set_up(_: Engine) -> Operations:
    # Processors need torchvision, which the GPU peer does without.
    from transformers import Sam2ImageProcessor

    processor = Sam2ImageProcessor.from_pretrained(MODEL, revision=REVISION)
    masks: Iterator[torch.Tensor] = iter([])

    def start(images: list[str], side: int, boxes: list[list[float]], skipped: int) -> Json:
        nonlocal masks
        pictures = [Image.open(image).convert("RGB") for image in images]
        frames = processor(
            images=pictures, size={"height": side, "width": side}, return_tensors="pt"
        ).pixel_values
        corners = torch.tensor(boxes).view(-1, 2, 2) * side / torch.tensor(pictures[0].size)
        masks = track(load(MODEL, side, revision=REVISION, dtype=torch.float32), frames, corners)
        for _ in range(skipped):
            next(masks)
        return {}

    def step() -> Json:
        return {"ms": timed(next, masks)[1]}

    return {"start": start, "step": step}


if __name__ == "__main__":
    serve(__doc__, set_up, engines=["pytorch"])
