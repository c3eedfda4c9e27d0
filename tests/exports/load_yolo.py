"""Reads a YOLO zip from its `data.yaml`, with PyYAML. Prints the classes, and each part's pictures, as JSON."""

import json
import sys
import zipfile
from pathlib import Path

import yaml


def read(path: Path) -> dict[str, list]:
    """A part is a list of each picture's name, without its ending, and its label file's text."""
    archive = zipfile.ZipFile(path)
    assert archive.testzip() is None
    settings = yaml.safe_load(archive.read("data.yaml"))
    assert settings["nc"] == len(settings["names"])

    def part(folder: str) -> list[tuple[str, str]]:
        stems = [Path(name).stem for name in archive.namelist() if name.startswith(f"{folder}/")]
        return [(stem, archive.read(f"{folder.replace('images', 'labels')}/{stem}.txt").decode()) for stem in stems]

    return {"names": settings["names"], "train": part(settings["train"]), "val": part(settings["val"])}


if __name__ == "__main__":
    json.dump(read(Path(sys.argv[1])), sys.stdout)
