"""YOLO pose, as Ultralytics has it: a text file for each image, and a data.yaml for the set.

A line is one object: its class, its box's centre and size, and x, y and perhaps a visibility for each
keypoint. All are fractions of the upright image's size, with no shift of half a pixel.
"""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from napari_aam.core.arrays import Array, box_around
from napari_aam.core.progress import with_progress
from napari_aam.core.words import listing, plural
from napari_aam.formats.document import Document, is_number
from napari_aam.formats.export import Content, Export
from napari_aam.formats.format import Format, Reader, Writer
from napari_aam.formats.image_copies import copy_images
from napari_aam.formats.raw_labels import MOST_POINTS, ORDER, RawLabels, numbered
from napari_aam.formats.yolo_dataset import (
    YAML_SUFFIXES,
    YoloDataset,
    dataset_above,
    describes_keypoints,
    images_of_labels,
)

_INDEX = "data.yaml"
_BOX = 5  # The class and the box come before the keypoints.
_LEAST_CONFIDENCE = 0.5  # Ultralytics draws no predicted keypoint below this.
_MARGIN = 0.1  # Around the landmarks, as a share of their extent, for the box.
_HELD_OUT = 5  # One in so many images is for validation.


def recognises(document: Document) -> bool:
    if document.path.suffix.lower() != ".txt":
        return describes_keypoints(document)
    first = re.search(r"(?m)^[ \t]*([^#\s].*)", document.text[:100_000])
    cells = first[1].split()[: _BOX + 2] if first else []
    if len(cells) < _BOX or not re.fullmatch(r"\d+(\.0*)?", cells[0]) or not all(map(is_number, cells)):
        return False
    box = document.numbers(cells[1:_BOX])
    return bool(((box >= 0) & (box <= 1.01)).all() and (box % 1).any())


def read(document: Document) -> list[RawLabels]:
    is_index = document.path.suffix.lower() in YAML_SUFFIXES
    dataset = YoloDataset.read(document) if is_index else dataset_above(document.path)
    files = dataset.label_files() if dataset and is_index else [document.path]
    if not files:
        raise document.error("its label files were not found. Name their folder instead")
    images, blocks, empty, size = [], [], [], 0
    names = images_of_labels(files, document.path.parent)
    for at in with_progress(range(len(files)), "Reading landmarks") if is_index else [0]:
        own = Document(files[at]) if is_index else document
        if own.is_binary:
            raise own.error("it is not text")
        if not (lines := own.lines()):
            empty.append(names[at])
            continue
        blocks.append(_objects(own, lines, dataset))
        images += [names[at]] * len(lines)
        if (size := size + blocks[-1].size) > 3 * MOST_POINTS:
            raise document.error(f"it is past the limit of {MOST_POINTS:,} points")
    if empty:
        document.notes.append(f"There are no points on {listing(empty)}.")
    return _by_class(images, np.concatenate(blocks), dataset, is_index) if blocks else []


def _objects(document: Document, lines: list[tuple[int, str]], dataset: YoloDataset | None) -> Array:
    """(objects, 1 + keypoints * 3): the class, then x, y and the visibility or confidence."""
    rows = [line.split() for _, line in lines]
    width = len(rows[0])
    if odd := next((number for (number, _), row in zip(lines, rows, strict=True) if len(row) != width), None):
        raise document.error(f"this line does not have {width} numbers, as the first has", odd)
    if width <= _BOX + 1:
        raise document.error("these are YOLO boxes with no keypoints. Export the set as YOLO pose")
    table = document.numbers([cell for row in rows for cell in row], lambda at: lines[at // width][0])
    table = table.reshape(-1, width)
    count, numbers = (dataset.count, dataset.numbers) if dataset else _guess_shape(document, table)
    # A prediction may end with its confidence and its track.
    if dataset and not 0 <= width - _BOX - count * numbers <= 2 * (numbers == 3):
        expected = f"kpt_shape in {dataset.path.name} calls for {_BOX + count * numbers}"
        raise document.error(f"there are {width} numbers, and {expected}", lines[0][0])
    keypoints = np.full((len(table), count, 3), 2.0)
    keypoints[..., :numbers] = table[:, _BOX : _BOX + count * numbers].reshape(-1, count, numbers)
    if (keypoints[..., :2] > 2).any():
        raise document.error("its keypoints are not fractions of the image's size, as YOLO's must be")
    return np.column_stack([table[:, 0], keypoints.reshape(len(table), -1)])


def _guess_shape(document: Document, table: Array) -> tuple[int, int]:
    """With no data.yaml: the reading whose visibilities are whole, or else whose points are in their box."""
    rest = table[:, _BOX:]
    if rest.shape[1] % 3 == 0 and np.isin(rest[:, 2::3], (0, 1, 2)).all():
        return rest.shape[1] // 3, 3
    shapes = []
    for numbers in (2, 3):
        count = rest.shape[1] // numbers
        points = rest[:, : count * numbers].reshape(len(table), count, numbers)[..., :2]
        inside = (abs(points - table[:, None, 1:3]) <= 0.6 * table[:, None, 3:5]).all(axis=2)
        placed = (points > 0).all(axis=2)
        suits = count > 1 if numbers == 3 else rest.shape[1] % 2 == 0 and _fill_their_box(points, table)
        if suits and (inside & placed).sum() > 0.9 * placed.sum():
            shapes.append((count, numbers))
    if len(shapes) != 1:
        raise document.error(
            "it is not plain that these are YOLO keypoints and not outlines, or how many there are. Put the "
            "set's data.yaml, with its kpt_shape, in this folder or the one above"
        )
    return shapes[0]


def _fill_their_box(points: Array, table: Array) -> bool:
    """An outline has two numbers for each point too, but its first four do not describe a box around it."""
    low, high = np.where(points > 0, points, 1).min(axis=1), points.max(axis=1)
    centred = abs((low + high) / 2 - table[:, 1:3]) <= 0.15 * table[:, 3:5]
    return bool((centred & (high - low >= 0.5 * table[:, 3:5])).all(axis=1).mean() > 0.5)


def _by_class(images: list[str], table: Array, dataset: YoloDataset | None, ordered: bool) -> list[RawLabels]:
    keypoints = table[:, 1:].reshape(len(table), -1, 3)
    points, flags = keypoints[..., :2], keypoints[..., 2]
    predicted = np.asarray((flags % 1 > 0).any(axis=1))
    has_flags = dataset.numbers == 3 if dataset else (flags != 2).any()
    marked = (points == 0).all(axis=2) | ((points < 0).any(axis=2) & (not has_flags))
    points[(flags < _LEAST_CONFIDENCE) | marked] = np.nan
    raws = []
    for number in dict.fromkeys(table[:, 0].astype(int).tolist()):
        rows = np.flatnonzero(table[:, 0] == number).tolist()
        columns: dict[str, list[Any]] = {"status": ["proposed" if predicted[row] else None for row in rows]}
        columns |= {ORDER: rows} if ordered else {}
        scheme = dataset.scheme(number) if dataset else numbered(points.shape[1])
        kind = dataset.class_name(number) if dataset else f"class {number} ({len(scheme)})"
        raw = RawLabels([images[row] for row in rows], points[rows], scheme, columns, kind)
        raw.exif, raw.fractions, raw.shares_scheme = "turned", True, True
        raws.append(raw)
    return raws


def write(export: Export) -> dict[Path, Content]:
    """A folder to train from: data.yaml, and images and labels, each split into train and val."""
    if not export.is_folder:
        raise ValueError(f"A YOLO set is a folder. Name the folder, or the {_INDEX} in it.")
    if any(Path(file).resolve().is_relative_to(export.path.resolve()) for file in export.files):
        raise ValueError("A YOLO set holds copies of the images, so it needs a folder of its own.")
    names, copies = copy_images(export)
    lines = _lines(export, names)
    held_out = _held_out(export, names, list(lines))
    files = {file: copies[file] for file in copies.keys() - {export.path / name for name in names}}
    for name, own in lines.items():
        split = "val" if name in held_out else "train"
        files[export.path / "images" / split / name] = copies[export.path / name]
        files[export.path / "labels" / split / f"{Path(name).stem}.txt"] = "".join(own)
    scheme = export.scheme
    settings = {
        "train": "images/train",
        "val": "images/val" if held_out else "images/train",
        "names": {0: "object"},
        "kpt_shape": [len(scheme), 3],
        "kpt_names": {0: list(scheme.names)},
        # Without this key YOLO does not mirror images, which is right where left and right are not known.
        "flip_idx": scheme.mirror_order if scheme.pairs else None,
        "edges": [*map(list, scheme.edges)],
        "curves": [*map(list, scheme.curves)],
    }
    stated = {key: value for key, value in settings.items() if value}
    text = yaml.safe_dump(stated, sort_keys=False, default_flow_style=None, allow_unicode=True)
    export.notes.append(
        f"{len(held_out)} of the {plural(len(lines), 'image')} went to val. To train: "
        f'yolo pose train data="{export.path.absolute() / _INDEX}"'
    )
    return {export.path / _INDEX: text, **files}


def _lines(export: Export, names: list[str]) -> dict[str, list[str]]:
    """The lines for each image. One with an unusable object is left out, or YOLO would learn to miss it."""
    xy, sizes = export.upright()
    fractions = xy / np.array(sizes, float)[:, None, ::-1]
    # A point in the outer half of the first pixel is below 0, and still on the image.
    off = np.asarray(((xy < -0.5) | (fractions > 1)).any(axis=2))
    fractions = np.where(off[..., None], np.nan, fractions.clip(0, 1))
    if off.any():
        export.notes.append(f"YOLO takes no point off its image, so {off.sum()} were written as missing.")
    bare = np.asarray(np.isnan(fractions).all(axis=(1, 2)))
    unusable = {name for row, name in enumerate(names) if export.faults[row] or bare[row]}
    if unusable:
        export.notes.append(f"Left out, for a failed, skipped or empty object: {listing(sorted(unusable))}.")
    lines = defaultdict(list)
    for name, points in zip(names, fractions, strict=True):
        if name not in unusable:
            low, high = box_around(points)
            margin = np.maximum(_MARGIN * (high - low), 0.01)
            low, high = (low - margin).clip(0, 1), (high + margin).clip(0, 1)
            box = [f"{value:.8f}" for value in (*(low + high) / 2, *(high - low))]
            cells = [f"{x:.10f} {y:.10f} 2" if x == x else "0 0 0" for x, y in points.tolist()]
            lines[name].append(" ".join(["0", *box, *cells]) + "\n")
    if not lines:
        raise ValueError("No image can go in a YOLO set: each has a failed, skipped or empty object.")
    return lines


def _held_out(export: Export, names: list[str], kept: list[str]) -> set[str]:
    """The images for validation. Images of one group, or frames of one video, are alike and stay together."""
    groups = export.labels.column("group")
    for keys in ([group or file for group, file in zip(groups, export.files, strict=True)], export.files):
        key_of = dict(zip(names, keys, strict=True))
        distinct = list(dict.fromkeys(key_of[name] for name in kept))
        if len(distinct) >= _HELD_OUT:
            chosen = set(distinct[_HELD_OUT - 1 :: _HELD_OUT])
            return {name for name in kept if key_of[name] in chosen}
    return set(kept[-max(len(kept) // _HELD_OUT, 1) :]) if len(kept) > 1 else set()


FORMAT = Format(
    "yolo",
    "YOLO pose",
    (*YAML_SUFFIXES, ".txt"),
    Reader(recognises, read, index_suffixes=YAML_SUFFIXES),
    Writer(
        write,
        holds=("names", "edges", "pairs", "curves", "gaps", "failed"),
        purpose="a folder to train from, with the images",
        file_name="yolo_pose",
        menu_rank=57,
        default_for=(".yaml",),
        folder_files=(_INDEX,),
        index_file=_INDEX,
    ),
)
