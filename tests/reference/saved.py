"""Writes the small files that `save_pretrained` makes for each model and its processor.

The weights and the vocabulary are the published ones, so the tests take those from the cache.
"""

import hashlib
import json
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

import transformers
from safetensors import deserialize

import detr
import sam2
import smolvlm
from common import Json, parse_arguments

CHECKPOINTS = {
    "sam2": (sam2, transformers.Sam2VideoModel),
    "detr": (detr, transformers.DetrForObjectDetection),
    "smolvlm": (smolvlm, transformers.Idefics3ForConditionalGeneration),
}
WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"


def write_json(path: Path, value: Json) -> None:
    path.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")


def tensor_digests(path: Path) -> dict[str, bytes]:
    tensors = deserialize(path.read_bytes())
    return {name: hashlib.sha256(tensor["data"]).digest() for name, tensor in tensors}


def renames(published: Path, saved: Path) -> dict[str, str]:
    """Finds the new name of each published tensor that was saved under another, by its bytes."""
    before, after = tensor_digests(published), tensor_digests(saved)
    assert all(before[name] == after[name] for name in before.keys() & after.keys())
    # Some tensors have the same bytes, and those are paired in the order of their names.
    new_names = defaultdict(list)
    for name in sorted(after.keys() - before.keys()):
        new_names[after[name]].append(name)
    gone = sorted(before.keys() - after.keys())
    pairs = {name: new_names[before[name]].pop(0) for name in gone if new_names[before[name]]}
    assert not any(new_names.values())
    return pairs


def changes(published: Json, saved: Json) -> Json:
    """The fields of `saved` that differ. In `model`, which holds the vocabulary, likewise."""
    return {
        key: changes(published[key], value) if key == "model" else value
        for key, value in saved.items()
        if published.get(key) != value
    }


def save(name: str, scratch: Path, output: Path) -> None:
    script, model_class = CHECKPOINTS[name]

    def published(file: str) -> Path:
        return Path(transformers.utils.cached_file(script.MODEL, file, revision=script.REVISION))

    model = model_class.from_pretrained(script.MODEL, revision=script.REVISION)
    processor = transformers.AutoProcessor.from_pretrained(script.MODEL, revision=script.REVISION)
    model.save_pretrained(scratch)
    processor.save_pretrained(scratch)
    assert not renames(published(WEIGHTS), scratch / WEIGHTS)
    shutil.rmtree(output / name, ignore_errors=True)
    shutil.copytree(scratch, output / name, ignore=shutil.ignore_patterns(WEIGHTS, TOKENIZER))

    if (scratch / TOKENIZER).exists():
        paths = published(TOKENIZER), scratch / TOKENIZER
        before, after = (json.loads(path.read_bytes()) for path in paths)
        write_json(output / f"{name}_tokenizer_changes.json", changes(before, after))
    model.save_pretrained(scratch, save_original_format=False)
    if pairs := renames(published(WEIGHTS), scratch / WEIGHTS):
        write_json(output / f"{name}_renames.json", pairs)


def main() -> None:
    arguments = parse_arguments(__doc__, "saved", photos=False)
    for name in CHECKPOINTS:
        with tempfile.TemporaryDirectory() as scratch:
            save(name, Path(scratch), arguments.output)
    print(f"Wrote {len(CHECKPOINTS)} folders to {arguments.output}")


if __name__ == "__main__":
    main()
