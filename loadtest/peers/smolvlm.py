"""Times SmolVLM-256M from one 512 px tile and a prompt to its first token (`first_token`).

`agreement` is fed a reply, and counts the places at which the model would have chosen its token.
"""

from collections.abc import Mapping
from typing import Any

import torch
from PIL import Image
from transformers import BatchFeature, Cache, Idefics3ForConditionalGeneration

from peer import Engine, Json, Operations, serve, timed

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
REVISION = "d039ab0d4b9311b617e8ffec1d06c8464364aeb3"


@torch.inference_mode()
def choose_token(
    model: Idefics3ForConditionalGeneration, inputs: Mapping[str, Any]
) -> tuple[int, Cache]:
    # One forward pass, with logits for the last position only: `generate` would add its set-up.
    output = model(**inputs, use_cache=True, logits_to_keep=1)
    return int(output.logits.argmax()), output.past_key_values


def set_up(_: Engine) -> Operations:
    # Processors need torchvision, which the GPU peer does without.
    from transformers import Idefics3Processor

    model = Idefics3ForConditionalGeneration.from_pretrained(
        MODEL, revision=REVISION, dtype=torch.float32
    )
    processor = Idefics3Processor.from_pretrained(MODEL, revision=REVISION)

    def to_inputs(messages: list[Json], images: list[str], reply: str = "") -> BatchFeature:
        return processor(
            text=processor.apply_chat_template(messages, add_generation_prompt=True) + reply,
            images=[Image.open(image).convert("RGB") for image in images] or None,
            do_image_splitting=False,
            return_tensors="pt",
        )

    def first_token(image: str, prompt: str) -> Json:
        content = [{"type": "image"}, {"type": "text", "text": prompt}]
        inputs = to_inputs([{"role": "user", "content": content}], [image])
        return {"ms": timed(choose_token, model, inputs)[1]}

    def agreement(messages: list[Json], images: list[str], reply: str) -> Json:
        # The server drops the space that every reply of this model starts with.
        inputs = to_inputs(messages, images, f" {reply}")
        positions = len(processor.tokenizer.tokenize(f" {reply}"))
        choices = model(**inputs, logits_to_keep=positions + 1).logits[0, :-1].argmax(-1)
        agreed = int((choices == inputs.input_ids[0, -positions:]).sum())
        return {"agreed": agreed, "positions": positions}

    return {"first_token": first_token, "agreement": agreement}


if __name__ == "__main__":
    serve(__doc__, set_up, engines=["pytorch"])
