"""Writes the tokens that transformers' SmolVLM reads and greedily answers with, at f32."""

import torch
from transformers import Idefics3ForConditionalGeneration, Idefics3Processor

from common import PHOTOS, Json, parse_arguments, read_photo, write_reference

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
REVISION = "d039ab0d4b9311b617e8ffec1d06c8464364aeb3"

MAX_NEW_TOKENS = 48


def message(role: str, *parts: str) -> Json:
    """Builds a message, in which a part that ends in `.png` is that photo."""
    content = [
        {"type": "image", "photo": part}
        if part.endswith(".png")
        else {"type": "text", "text": part}
        for part in parts
    ]
    return {"role": role, "content": content}


def conversation(*messages: Json, tiling: bool = False) -> Json:
    return {"messages": list(messages), "tiling": tiling}


CONVERSATIONS = [
    conversation(message("user", "Explain in a few sentences why the sky is blue.")),
    conversation(
        message("system", "You are a concise assistant."),
        message("user", "What is a café? Mention 3 things sold there ☕"),
    ),
    conversation(message("user", "cat.png", "Describe this image in detail.")),
    conversation(message("user", "astronaut.png", "What is this person wearing?")),
    # The template spaces a message differently when text comes first.
    conversation(message("user", "What is the man doing?", "camera.png")),
    conversation(message("user", "cat.png", "rocket.png", "Describe each of the two images.")),
    conversation(
        message("user", "coffee.png", "What is in the cup?"),
        message("assistant", "Coffee."),
        message("user", "Describe what is next to the cup."),
    ),
    conversation(message("user", "rocket.png", "Describe this image in detail."), tiling=True),
]


def answer(
    model: Idefics3ForConditionalGeneration, processor: Idefics3Processor, case: Json
) -> Json:
    """Completes a case. `output_ids` ends with the end-of-turn token, unless it was cut short."""
    parts = [part for turn in case["messages"] for part in turn["content"]]
    photos = [read_photo(PHOTOS / part["photo"]) for part in parts if part["type"] == "image"]
    prompt = processor.apply_chat_template(case["messages"], add_generation_prompt=True)
    inputs = processor(
        text=prompt, images=photos or None, do_image_splitting=case["tiling"], return_tensors="pt"
    )
    prompt_ids = inputs.input_ids[0].tolist()
    tokens = model.generate(**inputs, do_sample=False, max_new_tokens=MAX_NEW_TOKENS)
    output_ids = tokens[0, len(prompt_ids) :].tolist()
    text = processor.decode(output_ids, skip_special_tokens=True)
    return {**case, "prompt_ids": prompt_ids, "output_ids": output_ids, "text": text}


@torch.inference_mode()
def main() -> None:
    arguments = parse_arguments(__doc__, "smolvlm.json", photos=False)
    model = Idefics3ForConditionalGeneration.from_pretrained(
        MODEL, revision=REVISION, dtype=torch.float32
    )
    processor = Idefics3Processor.from_pretrained(MODEL, revision=REVISION)
    cases = [answer(model, processor, case) for case in CONVERSATIONS]
    write_reference(arguments.output, MODEL, REVISION, cases)


if __name__ == "__main__":
    main()
