"""Identifying, naming and grouping the images of a set of labels. It imports nothing slow."""

import os
import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from itertools import takewhile
from pathlib import Path

from napari_aam.core.counting import object_numbers
from napari_aam.core.files import is_path
from napari_aam.core.labels import Labels
from napari_aam.images.reading import ImageFile

# A column for images that are arrays. Each value, as text, says where the image came from.
PLACE = "place"

_BY_PATH: dict[str, Callable[[Path], Hashable]] = {
    "folder": lambda path: path.parent,
    "file": lambda path: path,
    "prefix": lambda path: re.sub(r"[-_ ][^-_ ]*$", "", path.stem),
}
_NOT_SUBJECTS = {
    *("scale", "unit", "frame", "status", "mirrored", "model_points", "unchecked_points"),
    *("score", "verdict", "corrections"),
}


def are_files(labels: Labels) -> bool:
    """Whether every image is a file, and none an array."""
    return all(map(is_path, labels.images))


def identities(labels: Labels) -> list[Hashable]:
    """For each row, a value that is equal for the same image, however its path is spelled."""
    return [
        (os.path.realpath(image), ImageFile(image).frame or 0) if is_path(image) else id(image)
        for image in labels.images
    ]


def shared_folder(labels: Labels) -> Path:
    """The deepest folder above all the image files; an empty path if they have none in common."""
    folders = {Path(image).absolute().parent.parts for image in labels.images} if are_files(labels) else ()
    levels = takewhile(lambda parts: len(set(parts)) == 1, zip(*folders, strict=False))
    return Path(*(parts[0] for parts in levels))


def image_names(labels: Labels) -> list[str]:
    """Each row's path below the folder that all share."""
    if are_files(labels):
        depth = len(shared_folder(labels).parts)
        return [Path(*Path(str(image)).absolute().parts[depth:]).as_posix() for image in labels.images]
    return [str(place or f"image {row}") for row, place in enumerate(labels.column(PLACE), 1)]


def object_names(labels: Labels) -> list[str]:
    """`image_names`, each with the object's number if the image has several."""
    names = image_names(labels)
    counts, numbered = Counter(names), zip(names, object_numbers(names, labels.column("object")), strict=True)
    return [f"{name}, object {n}" if max(counts[name], n) > 1 else name for name, n in numbered]


def groupings(labels: Labels) -> list[str]:
    """What these labels can be grouped by."""
    filled = [
        name for name, values in labels.columns.items() if any(isinstance(v, str | int) for v in values)
    ]
    by_path = list(_BY_PATH) if are_files(labels) else []
    return list(dict.fromkeys(name for name in filled + by_path if name not in _NOT_SUBJECTS))


def group_values(labels: Labels, group: str) -> Sequence[Hashable]:
    """Each row's value for `group`, which is one of `groupings`."""
    if group not in groupings(labels):
        raise ValueError(
            f"These labels cannot be grouped by {group!r}, only by: {', '.join(groupings(labels))}."
        )
    return labels.columns.get(group) or [_BY_PATH[group](Path(image)) for image in labels.images]
