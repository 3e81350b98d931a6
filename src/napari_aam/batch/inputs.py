"""Which images to fit, and where to start on each."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from glob import glob
from pathlib import Path
from typing import NamedTuple

from napari_aam.core.arrays import Array
from napari_aam.core.files import PathLike
from napari_aam.core.labels import Labels
from napari_aam.core.words import listing, plural
from napari_aam.formats.boxes import read_boxes
from napari_aam.formats.document import Document
from napari_aam.images.file_types import STILL_SUFFIXES, VIDEO_SUFFIXES
from napari_aam.images.listing import FolderContents, folder_contents, natural_key
from napari_aam.images.reading import ImageFile, image_info

_LISTS = (".txt", ".lst", ".list")


class Target(NamedTuple):
    """One object to fit. With neither a `box` nor a `start` it is searched for."""

    image: ImageFile
    box: Array | None = None
    start: Array | None = None


class FoundImages(NamedTuple):
    """The `images` to fit, how many files in their folders were `passed_over`, and `notes` that say why."""

    images: list[ImageFile]
    passed_over: int
    notes: list[str]


def images_to_fit(paths: Iterable[Path], channel: int | None = None) -> FoundImages:
    """Each image and frame in `paths`, once, by its absolute path.

    They are files, folders, text files that list images, or patterns that no shell expanded.
    """
    files: dict[str, None] = {}
    passed_over, notes = 0, list[str]()
    for path in paths:
        matches = [path] if path.exists() else sorted(map(Path, glob(str(path))), key=natural_key)  # noqa: PTH207
        if not matches:
            raise FileNotFoundError(f"There is no file or folder {path}.")
        for match in matches:
            found = _in_folder(match) if match.is_dir() else FolderContents(_named_by(match), 0, [])
            files |= dict.fromkeys(map(os.path.abspath, found.require_images(match)))
            passed_over, notes = passed_over + found.passed_over, notes + found.notes
    images = [frame for file in files for frame in _frames(ImageFile(file, channel))]
    return FoundImages(images, passed_over, notes)


def _in_folder(folder: Path) -> FolderContents:
    """A stray clip among photographs is not meant to add its thousands of frames."""
    found = folder_contents(folder, videos=True)
    clips = [file.name for file in found.images if file.suffix.lower() in VIDEO_SUFFIXES]
    if len(clips) in (0, len(found.images)):
        return found
    note = f"Passed over {plural(len(clips), 'video')} ({listing(clips, 3)}). To fit a video, name it."
    stills = [file for file in found.images if file.suffix.lower() not in VIDEO_SUFFIXES]
    return FolderContents(stills, found.passed_over + len(clips), [*found.notes, note])


def _named_by(path: Path) -> list[Path]:
    if path.suffix.lower() not in _LISTS:
        return [path]
    listed = [Path(line.strip('"')) for _, line in Document(path).lines()]
    beside = [path.parent / file for file in listed]
    return beside if sum(map(Path.exists, beside)) >= sum(map(Path.exists, listed)) else listed


def _frames(image: ImageFile) -> list[ImageFile]:
    # A file that cannot be read is reported when it is fitted, so that it stops no other.
    with suppress(OSError, ValueError):
        if Path(image).suffix.lower() not in STILL_SUFFIXES:  # A still has one frame, so it is not opened.
            info = image_info(image)
            # As in training, a channel of a file with one channel is one of its pages.
            if info.frames > 1 and (image.channel is None or info.channels > 1):
                return [ImageFile(image, frame=frame) for frame in range(info.frames)]
    return [image]


def boxed_targets(images: Sequence[ImageFile], table_path: Path) -> list[Target]:
    """A target for each box that `read_boxes` finds in the table, and for each other image."""
    targets: list[Target] = []
    for image, boxes in zip(images, read_boxes(table_path, images), strict=True):
        targets += [Target(image, box=box) for box in boxes] or [Target(image)]
    return targets


def started_targets(images: Sequence[ImageFile], starts: Labels) -> list[Target]:
    """A target for each of the objects in `starts`, and for each other image."""
    shapes = defaultdict(list)
    for image, shape in zip(starts.images, starts.shapes, strict=True):
        shapes[_identity(image)].append(shape)
    return [Target(image, start=shape) for image in images for shape in shapes.get(_identity(image), [None])]


def _identity(image: PathLike) -> tuple[Path, int]:
    return Path(image).resolve(), ImageFile(image).frame or 0
