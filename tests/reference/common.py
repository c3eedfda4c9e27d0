"""The command line and the file format that the reference scripts share."""

import argparse
import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

from PIL import Image

Json = dict[str, Any]

HERE = Path(__file__).resolve().parent
PHOTOS = HERE.parent / "fixtures" / "photos"


def parse_arguments(
    description: str | None, output: str, *, photos: bool = True
) -> argparse.Namespace:
    """Reads `--output` and, for a script that can run on any picture, `--photos`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--output", type=Path, default=HERE / output, metavar="PATH")
    if photos:
        fixtures = sorted(PHOTOS.glob("*.png"))
        parser.add_argument("--photos", type=Path, nargs="+", default=fixtures, metavar="FILE")
    return parser.parse_args()


def read_photo(path: Path) -> Image.Image:
    return Image.open(path).convert("RGB")


def write_reference(path: Path, model: str, revision: str, cases: list[Json]) -> None:
    """Writes one case a line, so that a diff shows which cases changed."""
    versions = {name: version(name) for name in ("torch", "torchvision", "transformers")}
    source = {"versions": versions, "model": model, "revision": revision}
    lines = ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases)
    path.write_text(
        f'{{"source": {json.dumps(source)},\n"cases": [\n{lines}\n]}}\n', encoding="utf-8"
    )
    print(f"Wrote {len(cases)} cases to {path}")
