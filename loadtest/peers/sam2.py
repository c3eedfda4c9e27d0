"""Times SAM 2.1-tiny: its image encoder (`encode`), and its prompt and mask stages (`click`)."""

import torch
from PIL import Image
from transformers import Sam2Model, Sam2Processor

from peer import FUSED_ATTENTION, PLAIN_ATTENTION, Engine, Operations, Tensors, serve, timed

MODEL = "facebook/sam2.1-hiera-tiny"
REVISION = "de431c4043854a71d8101e17995dfe596bf101a5"


class Encoder(torch.nn.Module):
    """Pixels to the three feature maps that the decoder reads."""

    def __init__(self, model: Sam2Model) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: torch.Tensor) -> Tensors:
        return self.model.get_image_embeddings(pixels)


class Decoder(torch.nn.Module):
    """One positive point and the feature maps to three masks' logits and their scores."""

    def __init__(self, model: Sam2Model) -> None:
        super().__init__()
        self.model = model
        # `Sam2Model.forward` would compute this constant again for every click.
        self.register_buffer("positions", model.get_image_wide_positional_embeddings())
        self.register_buffer("labels", torch.ones(1, 1, 1, dtype=torch.int64))

    def forward(self, point: torch.Tensor, *features: torch.Tensor) -> Tensors:
        sparse, dense = self.model.get_prompt_embeddings(
            input_points=point, input_labels=self.labels
        )
        masks, scores, *_ = self.model.mask_decoder(
            image_embeddings=features[-1],
            image_positional_embeddings=self.positions,
            sparse_prompt_embeddings=sparse,
            dense_prompt_embeddings=dense,
            multimask_output=True,
            high_resolution_features=list(features[:-1]),
        )
        return masks, scores


def set_up(engine: Engine) -> Operations:
    model = Sam2Model.from_pretrained(MODEL, revision=REVISION, dtype=torch.float32)
    processor = Sam2Processor.from_pretrained(MODEL, revision=REVISION)

    def to_pixels(picture: Image.Image) -> torch.Tensor:
        return processor(images=picture.convert("RGB"), return_tensors="pt").pixel_values

    def to_point(x: float, y: float) -> torch.Tensor:
        sizes = [[picture.height, picture.width]]
        return processor(
            original_sizes=sizes, input_points=[[[[x, y]]]], return_tensors="pt"
        ).input_points

    # Exports are checked on this picture, and clicks go to it until the first `encode`.
    picture = Image.radial_gradient("L")
    name = f"sam2-{REVISION[:8]}"
    encoder = engine.load(f"{name}-encoder", Encoder(model), [to_pixels(picture)], FUSED_ATTENTION)
    features = encoder(to_pixels(picture))
    decoder = engine.load(
        f"{name}-decoder", Decoder(model), [to_point(128, 128), *features], PLAIN_ATTENTION
    )

    def encode(image: str) -> float:
        nonlocal picture, features
        picture = Image.open(image)
        features, milliseconds = timed(encoder, to_pixels(picture))
        return milliseconds

    def click(x: float, y: float) -> float:
        return timed(decoder, to_point(x, y), *features)[1]

    return {"encode": encode, "click": click}


if __name__ == "__main__":
    serve(__doc__, set_up)
