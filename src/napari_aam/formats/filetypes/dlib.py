"""dlib's imglab XML. Each box is an object, and its parts are the landmarks."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from napari_aam.core.arrays import box_around
from napari_aam.core.scheme import Scheme
from napari_aam.core.words import plural
from napari_aam.formats.document import Document
from napari_aam.formats.export import Export
from napari_aam.formats.format import Format, Reader, Writer
from napari_aam.formats.metadata import pack, unpack
from napari_aam.formats.raw_labels import SIZE, RawLabels, as_columns, factorize, missing_points, unpadded
from napari_aam.images.listing import natural_key


def recognises(document: Document) -> bool:
    return "<dataset" in document.text[:20_000]


def read(document: Document) -> list[RawLabels]:
    boxes: list[tuple[str, Any, dict[str, None], str]] = []
    values: list[float] = []
    image, size = "", None
    parts: dict[str, None] | None = None

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal image, size, parts
        if tag == "part":
            if parts is None or (name := attributes["name"]) in parts:
                raise ValueError(f"part {attributes['name']!r} is repeated, or is in no box")
            parts[name] = None
            values.append(float(attributes["x"]))
            values.append(float(attributes["y"]))
        elif tag == "box":
            boxes.append((image, size, parts := {}, attributes.get("facts", "")))
        elif tag == "image":
            image, parts, height = attributes["file"], None, int(float(attributes.get("height", 0)))
            size = (height, int(float(attributes["width"]))) if height else None

    document.walk_xml(start)
    filled = [box for box in boxes if box[2] or box[3]]
    names, slots = factorize(name for box in filled for name in box[2])
    points = missing_points(len(filled), len(names))
    points[np.repeat(np.arange(len(filled)), [len(box[2]) for box in filled]), slots] = np.reshape(
        values, (-1, 2)
    )
    order = sorted(range(len(names)), key=lambda at: natural_key(names[at]))
    columns = as_columns([unpack(box[3]) if box[3] else {} for box in filled]) | {
        SIZE: [box[1] for box in filled]
    }
    scheme = Scheme(_without_ranks([names[at] for at in order]))
    raw = RawLabels([box[0] for box in filled], points[:, order], scheme, columns)
    if len(filled) < len(boxes):
        raw.notes.append(f"Passed over {plural(len(boxes) - len(filled), 'object')} with a box and no parts.")
    return [raw]


def _without_ranks(names: list[str]) -> tuple[str, ...]:
    """The names without the prefixes, such as "00: ", that `write` adds to keep their order."""
    ranked = [re.fullmatch(r"(?s)\d+: (.*)", name) for name in names]
    bare = tuple(match[1] for match in ranked if match)
    return bare if len(set(bare)) == len(names) else unpadded(names)


def write(export: Export) -> dict[Path, str]:
    from xml.sax.saxutils import escape, quoteattr  # It imports all of HTTP and SSL.

    # dlib sorts the names as text, so each begins with its padded rank.
    names, count = export.scheme.names, len(export.scheme)
    digits = max(2, len(str(count)))
    if export.scheme.is_count:
        parts = [name.zfill(digits) for name in names]
    else:
        parts = [f"{rank:0{digits}}: {name}" for rank, name in enumerate(names)]
    rounded = export.xy.round()
    if (abs(rounded - export.xy) > 1e-6).any():
        export.notes.append("dlib reads only whole pixels, so the points are rounded.")
    if any(escape(name) != name for name in export.names):
        export.notes.append(
            "dlib does not undo XML's escapes, so it will not find images with & < or > in their names."
        )
    images: dict[str, list[int]] = {}
    for row, name in enumerate(export.names):
        images.setdefault(name, []).append(row)
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', "<dataset>", "<images>"]
    for name, rows in images.items():
        size = export.sizes[rows[0]]
        sides = f' width="{size[1]}" height="{size[0]}"' if size else ""
        lines.append(f"  <image file={quoteattr(name)}{sides}>")
        for row in rows:
            (left, top), (right, bottom) = box_around(export.xy[row]).round().astype(int)
            metadata = export.metadata(row)
            extra = f" facts={quoteattr(pack(metadata))}" if metadata or np.isnan(rounded[row]).all() else ""
            box = f'top="{top}" left="{left}" width="{right - left + 1}" height="{bottom - top + 1}"'
            lines.append(f"    <box {box}{extra}>")
            lines += [
                f'      <part name={quoteattr(part)} x="{int(x)}" y="{int(y)}"/>'
                for part, (x, y) in zip(parts, rounded[row].tolist(), strict=True)
                if x == x
            ]
            lines.append("    </box>")
        lines.append("  </image>")
    return {export.path: "\n".join([*lines, "</images>", "</dataset>", ""])}


FORMAT = Format(
    "dlib",
    "dlib XML",
    (".xml",),
    Reader(recognises, read),
    Writer(
        write,
        holds=("names", "columns"),
        purpose="for dlib and ml-morph",
        file_name="landmarks_dlib.xml",
        menu_rank=45,
        default_for=(".xml",),
    ),
)
