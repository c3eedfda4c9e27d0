"""Prints, as JSON, a `png` zip's own JSON files, and how many pixels each index has in each picture."""

import io
import json
import sys
import zipfile

from PIL import Image


def contents(name: str, data: bytes) -> object:
    if name.endswith(".json"):
        return json.loads(data)
    picture = Image.open(io.BytesIO(data))
    assert picture.mode == "P"
    return {index: pixels for pixels, index in picture.getcolors() if index != 0}


archive = zipfile.ZipFile(sys.argv[1])
json.dump({name: contents(name, archive.read(name)) for name in archive.namelist()}, sys.stdout)
