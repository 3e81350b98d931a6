"""TPS, as tpsDig and geomorph write it: y counts up from the bottom of the image."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.counting import repeated
from napari_aam.core.curves import resample
from napari_aam.core.scheme import Scheme
from napari_aam.core.words import listing
from napari_aam.formats.document import Document, fields, is_number, is_value
from napari_aam.formats.export import Export
from napari_aam.formats.format import Format, Reader, Writer
from napari_aam.formats.metadata import unpack
from napari_aam.formats.morphometrics import ComparableShapes
from napari_aam.formats.raw_labels import RawLabels, as_columns, missing_points, numbered
from napari_aam.formats.tps_writing import CURVES, IMAGE, MIRROR_LINE, STRETCH, has_own_keys, tps_text

_KEY = re.compile(r"\n[ \t]*([A-Za-z]\w*)[ \t]*=(.*)")


@dataclass(slots=True)
class _Specimen:
    """One specimen. Of the file's points, it has `fixed` landmarks from `first` on, then its curves.

    `curves` are their counts of points, and those that are `closed` came under OUTLINES=.
    """

    first: int
    fixed: int
    curves: tuple[int, ...] = ()
    closed: tuple[bool, ...] = ()
    image: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)


def recognises(document: Document) -> bool:
    return document.path.suffix.lower() == ".tps" or document.starts_with(r"LM3?\s*=")


def read(document: Document) -> list[RawLabels]:
    records, points = _parse(document)
    points[(points == -1).all(axis=1)] = np.nan
    kinds = defaultdict(list)
    for number, record in enumerate(records, 1):
        _put_back(record, points)
        record.image = record.image or record.metadata.get("id") or f"record {number}"
        kinds[record.fixed].append(record)
    return [_raw_labels(group, points) for group in kinds.values()]


def _put_back(record: _Specimen, points: Array) -> None:
    """Undo what an export did for statistics, so that the record's `points` lie on its image again."""
    stated = record.metadata
    record.image = str(stated.pop(IMAGE, record.image))
    if MIRROR_LINE in stated or STRETCH in stated:
        x, y = points[record.first : record.first + record.fixed + sum(record.curves)].T
        y *= 1 / float(stated.pop(STRETCH, 1))
        if MIRROR_LINE in stated:
            x[:] = 2 * float(stated.pop(MIRROR_LINE)) - x


def _parse(document: Document) -> tuple[list[_Specimen], Array]:
    parts = _KEY.split(f"\n{document.text}")  # A title, then key, value and following lines in turn.
    records: list[_Specimen] = []
    cells: list[str] = []
    is_outline = False

    def line(at: int) -> int:
        return sum(part.count("\n") for part in parts[:at:3]) + (at + 2) // 3

    for at in range(1, len(parts), 3):
        key, value, block = parts[at].upper(), parts[at + 1].strip(), parts[at + 2]
        if key == "LM3":
            raise document.error_3d(line(at))
        if key in ("LM", "CURVES", "OUTLINES"):
            is_outline = key == "OUTLINES"
        if key == "LM" or (key == "POINTS" and records):
            if not (stated := re.match(r"(\d{1,9})(?![\d.])[\s,;]*(?i:ID=)?(.*)", value)):
                raise document.error(f"{key}= is followed by {value[:40]!r}, not by a count", line(at))
            count, values = int(stated[1]), block.split()
            if len(values) != 2 * count or ";" in block or ", " in block:
                values = _coordinates(document, block, count, line, at)
            if key == "LM":
                records.append(record := _Specimen(len(cells) // 2, count))
                if stated[2]:
                    record.metadata["id"] = stated[2]
            else:
                returns = (
                    count > 3 and values[:2] == values[-2:] and is_number(values[0]) and values[0] != "-1"
                )
                if is_outline and returns:  # Some programs repeat an outline's first point.
                    count, values = count - 1, values[:-2]
                record.curves += (count,)
                record.closed += (is_outline and count > 2,)
            cells += values
        elif records:
            if key == "IMAGE":
                record.image = value.removeprefix("IMAGE=").strip('"')
            elif key == "COMMENT":
                comment = unpack(value)
                if comment.get("scale") is None and record.metadata.get("scale") != "1.0":
                    comment.pop("scale", None)  # It only cancels the SCALE=1.0 that stands for none.
                record.metadata.update(comment)
            elif key in ("ID", "SCALE"):
                record.metadata[key.lower()] = value
            if len(block) > 3 and key != "VARIABLES" and re.search(r"\n[ \t]*-?\d[\d.,]*[ \t]+-?\d", block):
                raise document.error("these points belong to no LM= or POINTS= line", line(at) + 1)
    scales = document.numbers(
        [str(record.metadata.get("scale") or "").replace(",", ".") for record in records]
    )
    for record, scale in zip(records, scales.tolist(), strict=True):
        record.metadata["scale"] = scale if scale > 0 else None
    return records, document.pairs(cells)


def _coordinates(
    document: Document, block: str, count: int, line: Callable[[int], int], at: int
) -> list[str]:
    """The values of a block that is not simply `count` pairs between blanks."""
    rows = [
        (offset, fields(text)) for offset, text in enumerate(block.split("\n")) if text.strip()[:1] != "#"
    ]
    rows = [(offset, row) for offset, row in rows if row]
    for offset, row in rows:
        if len(row) == 3 and all(len(other) == 3 and all(map(is_value, other)) for _, other in rows[:3]):
            raise document.error_3d(line(at) + offset)
        if len(row) != 2:
            raise document.error(f"expected x and y, not {' '.join(row)[:40]!r}", line(at) + offset)
    if len(rows) != count:
        raise document.error(f"{count} points are announced but {len(rows)} follow", line(at))
    return [value for _, row in rows for value in row]


def _raw_labels(records: list[_Specimen], points: Array) -> RawLabels:
    fixed = records[0].fixed
    [(usual, _)] = Counter(record.curves for record in records if record.curves).most_common(1) or [((), 0)]
    closed = next((record.closed for record in records if record.curves == usual), ())
    ends = list(accumulate(usual, initial=fixed))
    shapes = missing_points(len(records), ends[-1])
    firsts, regular = np.array([r.first for r in records]), np.array([r.curves == usual for r in records])
    shapes[regular] = points[firsts[regular, None] + np.arange(ends[-1])]
    resampled, unpaired = [], []
    for row in np.flatnonzero(~regular):
        record = records[row]
        own = np.split(points[record.first :], list(accumulate(record.curves, initial=fixed)))
        shapes[row, :fixed] = own[0]
        if len(record.curves) != len(usual) or 0 in record.curves:
            unpaired.append(record.image)
            continue
        resampled.append(record.image)
        for curve, (start, stop), loop in zip(own[1:], pairwise(ends), closed, strict=False):
            if len(curve) != stop - start:
                curve = resample(np.vstack([curve, curve[:1]]) if loop else curve, stop - start + loop)
            shapes[row, start:stop] = curve[: stop - start]
    shapes[(shapes == 0).all(axis=(1, 2))] = np.nan  # geomorph writes zeros for unlabelled specimens.
    runs = zip(pairwise(ends), closed, strict=True)
    curves = tuple((*range(start, stop), *[start] * loop) for (start, stop), loop in runs)
    scheme = Scheme(numbered(ends[-1]).names, curves=curves)
    for stated in [record.metadata.pop(CURVES) for record in records if CURVES in record.metadata]:
        with suppress(ValueError, TypeError):  # Another program may have removed landmarks since.
            scheme = Scheme(scheme.names, curves=curves or stated)
    images, columns = (
        [record.image for record in records],
        as_columns([record.metadata for record in records]),
    )
    raw = RawLabels(images, shapes, scheme, columns, f"{fixed} landmarks", y="up", maybe_aligned=True)
    if resampled:
        raw.notes.append(f"Curves were resampled to the usual count of points in {listing(resampled)}.")
    if unpaired:
        raw.notes.append(
            f"Curves are read as missing, since there are not {len(usual)}, in {listing(unpaired)}."
        )
    return raw


def write(export: Export) -> dict[Path, str]:
    shapes, curves = ComparableShapes(export, on_images=True), export.scheme.curves
    keyed = curves if has_own_keys(curves, len(export.scheme)) else ()
    ids = [f"{one}_{fault}" if fault else one for one, fault in zip(export.ids, export.faults, strict=True)]
    text = tps_text(export, shapes, ids, keyed)
    marked = [one for one, fault in zip(ids, export.faults, strict=True) if fault]
    shared = repeated(ids)
    notes = {
        f"Several objects have the ID {listing(shared)}. The geomorph export tells them apart.": shared,
        "In tpsDig, reflected points do not lie on their images; export without reflection for that.": (
            shapes.reflected.any()
        ),
        f"The IDs mark failed fits and skipped objects. Leave them out: {listing(marked)}.": marked,
        "Missing points are written as NA NA, as geomorph writes them.": np.isnan(shapes.xy).any(),
        "In geomorph, give readland.tps readcurves = TRUE, or use the geomorph export.": keyed,
        "The points of these curves are written as landmarks. To slide them, use the geomorph export.": (
            curves and not keyed
        ),
        "Only some of the objects have a scale, so their sizes cannot be compared.": (
            0 < np.isnan(shapes.scales).sum() < len(export)
        ),
    }
    export.notes += filter(notes.get, notes)
    return {export.path: text}


FORMAT = Format(
    "tps",
    "TPS",
    (".tps", ".txt"),
    Reader(recognises, read, own_suffix=".tps"),
    Writer(
        write,
        holds=("curves", "gaps", "columns"),
        purpose="for geomorph, MorphoJ and tpsDig",
        file_name="landmarks.tps",
        menu_rank=10,
        default_for=(".tps",),
        uses_scale=True,
    ),
)
