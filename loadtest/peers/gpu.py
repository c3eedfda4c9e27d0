"""Times PyTorch on a GPU, from local checkpoints, and prints a JSON line for each kind of work.

Each time is a median that starts with the input in host memory and ends with the result there,
except that SAM's embedding stays on the device for the click. Modules run eagerly, at PyTorch's
defaults, by which f32 convolutions use TF32 and f32 matrix products do not. Inputs are noise,
since no time depends on their values.
"""

import argparse
import json
import re
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from safetensors.torch import load_file
from transformers import (
    DetrConfig,
    DetrForObjectDetection,
    Idefics3ForConditionalGeneration,
    ResNetConfig,
    Sam2Model,
)

import detr
import sam2
import sam2_video
import smolvlm
from peer import PyTorch, timed

# The work's name, and a call that does it once.
Trials = Iterator[tuple[str, Callable[[], object]]]

DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}
# From this frame on, the tracker has all of its memories and object pointers.
FIRST_TIMED_FRAME = 16
PROMPT_TEXT_TOKENS = 20
REPLY_TOKENS = 128
REPLY = f"reply of {REPLY_TOKENS} tokens"

# From timm's names for ResNet-50, which the checkpoint has, to those of transformers' own.
RESNET_RENAMES = [
    (r"model\.conv1\.", "model.embedder.embedder.convolution."),
    (r"model\.bn1\.", "model.embedder.embedder.normalization."),
    (r"\.layer(\d)\.", lambda match: f".encoder.stages.{int(match[1]) - 1}.layers."),
    (r"\.conv(\d)\.", lambda match: f".layer.{int(match[1]) - 1}.convolution."),
    (r"\.bn(\d)\.", lambda match: f".layer.{int(match[1]) - 1}.normalization."),
    (r"\.downsample\.0\.", ".shortcut.convolution."),
    (r"\.downsample\.1\.", ".shortcut.normalization."),
]


def load_detr(folder: Path, dtype: torch.dtype) -> DetrForObjectDetection:
    """Loads DETR on transformers' ResNet, so that timm is neither needed nor asked to download."""
    settings = json.loads((folder / "config.json").read_text())
    config = DetrConfig(**settings, backbone_config=ResNetConfig(out_features=["stage4"]))
    tensors = {}
    for name, tensor in load_file(folder / "model.safetensors").items():
        for pattern, replacement in RESNET_RENAMES:
            name = re.sub(pattern, replacement, name)
        tensors[name] = tensor
    model, report = DetrForObjectDetection.from_pretrained(
        None, config=config, state_dict=tensors, dtype=dtype, output_loading_info=True
    )
    if report["missing_keys"]:
        raise ValueError(f"{folder} lacks {sorted(report['missing_keys'])}")
    return model


class Bench:
    def __init__(self, arguments: argparse.Namespace, dtype: torch.dtype) -> None:
        self.arguments = arguments
        self.device = torch.device(arguments.device)
        self.dtype = dtype

    def pixels(self, *shape: int) -> torch.Tensor:
        """Pinned host memory is the fastest to copy from."""
        return torch.randn(shape, dtype=self.dtype, pin_memory=self.device.type == "cuda")

    def clicks(self) -> Trials:
        model = Sam2Model.from_pretrained(self.arguments.sam2, dtype=self.dtype).to(self.device)
        pixels = self.pixels(1, 3, sam2.SIDE, sam2.SIDE)
        encoder = PyTorch().load("encoder", sam2.Encoder(model), [pixels.to(self.device)])
        yield "encode at 1024 px", lambda: encoder(pixels.to(self.device))

        features = encoder(pixels.to(self.device))
        prompt = sam2.to_prompt([{"x": 300, "y": 200, "label": 1}], None, (1280, 720))
        decoder = sam2.Decoder(model)

        def click() -> list[torch.Tensor]:
            outputs = decoder(*(part.to(self.device) for part in prompt), *features)
            return [output.cpu() for output in outputs]

        yield "decode one click", click

    def propagation(self) -> Trials:
        frame_count = FIRST_TIMED_FRAME + self.arguments.warm_up + self.arguments.rounds
        for side in (1024, 512):
            model = sam2_video.load(self.arguments.sam2, side, dtype=self.dtype).to(self.device)
            corners = torch.tensor([[[0.35, 0.2], [0.65, 0.8]]]) * side
            masks = sam2_video.track(model, self.pixels(frame_count, 3, side, side), corners)
            for _ in range(FIRST_TIMED_FRAME):
                next(masks)
            yield f"propagate one frame at {side} px", masks.__next__

    def detection(self) -> Trials:
        detector = detr.Detector(load_detr(self.arguments.detr, self.dtype)).to(self.device)
        pixels = self.pixels(1, 3, 750, detr.LONG_SIDE)
        network = PyTorch().load("detector", detector, [pixels.to(self.device)])
        yield "detect at 750x1333", lambda: [it.cpu() for it in network(pixels.to(self.device))]

    def chat(self) -> Trials:
        model = Idefics3ForConditionalGeneration.from_pretrained(
            self.arguments.smolvlm, dtype=self.dtype
        ).to(self.device)
        text = list(range(1000, 1000 + PROMPT_TEXT_TOKENS))
        prompt = torch.tensor([[model.config.image_token_id] * model.model.image_seq_len + text])
        pixels = self.pixels(1, 1, 3, 512, 512)

        def first_token() -> None:
            inputs = {"input_ids": prompt.to(self.device), "pixel_values": pixels.to(self.device)}
            smolvlm.choose_token(model, inputs)

        def reply() -> None:
            tokens, cache = text, None
            for _ in range(REPLY_TOKENS):
                ids = torch.tensor([tokens], device=self.device)
                token, cache = smolvlm.choose_token(
                    model, {"input_ids": ids, "past_key_values": cache}
                )
                tokens = [token]

        yield "first token, one 512 px image", first_token
        yield REPLY, reply

    def median_ms(self, call: Callable[[], object]) -> float:
        def to_completion() -> None:
            call()
            torch.get_device_module(self.device).synchronize()

        runs = self.arguments.warm_up + self.arguments.rounds
        times_ms = [timed(to_completion)[1] for _ in range(runs)]
        return statistics.median(times_ms[self.arguments.warm_up :])


PARTS = {
    part.__name__: part for part in (Bench.clicks, Bench.propagation, Bench.detection, Bench.chat)
}


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sam2", type=Path, help="a folder with SAM 2.1-tiny")
    parser.add_argument("detr", type=Path, help="a folder with DETR ResNet-50")
    parser.add_argument("smolvlm", type=Path, help="a folder with SmolVLM-256M")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--warm-up", type=int, default=2, help="untimed runs before the rounds")
    parser.add_argument("--dtypes", nargs="+", choices=DTYPES, default=list(DTYPES))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()

    torch.backends.cudnn.benchmark = True  # Shapes are fixed, so let cuDNN race its kernels.
    is_cuda = arguments.device.startswith("cuda")
    device = torch.cuda.get_device_name(arguments.device) if is_cuda else arguments.device
    print(json.dumps({"version": PyTorch.version, "device": device}), flush=True)
    for dtype in arguments.dtypes:
        bench = Bench(arguments, DTYPES[dtype])
        for part in arguments.parts:
            for work, call in PARTS[part](bench):
                line = {"work": work, "dtype": dtype, "median_ms": round(bench.median_ms(call), 2)}
                if work == REPLY:
                    line["tokens_per_sec"] = round(REPLY_TOKENS * 1000 / line["median_ms"], 1)
                print(json.dumps(line), flush=True)


if __name__ == "__main__":
    main()
