"""Times SmolVLM-256M from one 512 px tile and a prompt to its first token (`first_token`)."""

import torch
from PIL import Image
from transformers import BatchFeature, Idefics3ForConditionalGeneration, Idefics3Processor

from peer import Engine, Operations, serve, timed

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
REVISION = "d039ab0d4b9311b617e8ffec1d06c8464364aeb3"


def set_up(_: Engine) -> Operations:
    model = Idefics3ForConditionalGeneration.from_pretrained(
        MODEL, revision=REVISION, dtype=torch.float32
    )
    processor = Idefics3Processor.from_pretrained(MODEL, revision=REVISION)

    def to_inputs(picture: Image.Image, prompt: str) -> BatchFeature:
        messages = [
            {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": prompt}]}
        ]
        text = processor.apply_chat_template(messages, add_generation_prompt=True)
        return processor(
            text=text,
            images=[picture.convert("RGB")],
            do_image_splitting=False,
            return_tensors="pt",
        )

    @torch.inference_mode()
    def choose_token(inputs: BatchFeature) -> torch.Tensor:
        # One forward pass, with logits for the last position only: `generate` would add its set-up.
        return model(**inputs, use_cache=True, logits_to_keep=1).logits.argmax()

    def first_token(image: str, prompt: str) -> float:
        return timed(choose_token, to_inputs(Image.open(image), prompt))[1]

    choose_token(
        to_inputs(Image.radial_gradient("L"), "Hello.")
    )  # The first run builds kernels and allocates.
    return {"first_token": first_token}


if __name__ == "__main__":
    serve(__doc__, set_up, engines=["pytorch"])
