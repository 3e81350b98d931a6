"""Tables of boxes around objects, such as a detector writes."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.files import PathLike
from napari_aam.formats.document import Document
from napari_aam.formats.spreadsheet import DelimitedText, Table

_CORNERS = ("y0", "x0", "y1", "x1")
_IMAGE_HEADINGS = ("image", "file", "filename", "path", "name")


def read_boxes(table_path: Path, images: Sequence[PathLike]) -> list[list[Array]]:
    """For each of `images`, its boxes (2, 2) in a table with the columns image, x0, y0, x1 and y1.

    A row names an image by the end of its path: `a.jpg`, or `left/a.jpg` where that is needed.
    """
    grid = DelimitedText(Document(table_path))
    header = grid.find(set(_CORNERS).issubset)
    table = None if header is None else Table(grid, header + 1, grid.head[header])
    if table is None or (column := table.find(_IMAGE_HEADINGS)) is None:
        raise ValueError(f"{table_path} needs the columns image, x0, y0, x1 and y1.")
    corners = table.points([table.keys.index(corner) for corner in _CORNERS])
    boxes = defaultdict(list)
    for text, box in zip(table.text(column), corners, strict=True):
        if np.isfinite(box).all():
            boxes[Path(text.replace("\\", "/")).parts].append(box)
    found: list[list[Array]] = []
    owners: dict[tuple[str, ...], Path] = {}
    for image in images:
        parts = Path(image).absolute().parts
        name = next((parts[first:] for first in range(len(parts)) if parts[first:] in boxes), None)
        if name and (other := owners.setdefault(name, Path(image))) != Path(image):
            raise ValueError(
                f"{table_path}: {Path(*name)} may be {other} or {image}. Add the folder to the name."
            )
        found.append(boxes[name] if name else [])
    return found
