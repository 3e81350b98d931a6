"""Telling the images of a set apart, and what to call them."""

import os
from collections import Counter
from collections.abc import Hashable
from itertools import takewhile
from pathlib import Path

from napari_aam.aam.examples import is_path
from napari_aam.core.labels import Labels
from napari_aam.images.reading import ImageFile

# A column for images that are arrays. Each value, as text, says where the image came from.
PLACE = "place"


def identities(labels: Labels) -> list[Hashable]:
    """For each row, a value that is equal for the same image, however its path is spelled."""
    return [
        (os.path.realpath(image), ImageFile(image).frame or 0) if is_path(image) else id(image)
        for image in labels.images
    ]


def shared_folder(labels: Labels) -> Path:
    """The deepest folder above all the image files; an empty path if they have none in common."""
    folders = {Path(image).absolute().parent.parts for image in labels.images if is_path(image)}
    levels = takewhile(lambda parts: len(set(parts)) == 1, zip(*folders, strict=False))
    return Path(*(parts[0] for parts in levels))


def object_names(labels: Labels) -> list[str]:
    """Each row's path below the folder that all share, with its number if the image has several objects."""
    if all(map(is_path, labels.images)):
        depth = len(shared_folder(labels).parts)
        names = [Path(*Path(str(image)).absolute().parts[depth:]).as_posix() for image in labels.images]
    else:
        names = [str(place or f"image {row}") for row, place in enumerate(labels.column(PLACE), 1)]
    counts, seen = Counter(names), Counter[str]()
    for row, name in enumerate(names):
        if counts[name] > 1:
            seen[name] += 1
            names[row] = f"{name}, object {seen[name]}"
    return names
