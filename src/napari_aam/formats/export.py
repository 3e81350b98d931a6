"""Labels in the terms that the formats' writers need."""

import os
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.counting import are_object_numbers, object_numbers
from napari_aam.core.files import is_path
from napari_aam.core.labels import Labels
from napari_aam.core.progress import with_progress
from napari_aam.core.verdicts import is_failure
from napari_aam.formats.matching import SUFFIXES
from napari_aam.formats.metadata import PIXELS
from napari_aam.formats.raw_labels import SIZE
from napari_aam.images.info import ImageInfo
from napari_aam.images.orientation import upright_points, upright_size
from napari_aam.images.reading import ImageFile, pixel_width, readable_infos

# What a file holds: text, or a function that gives its bytes, for files too large to keep in memory together.
Content = str | Callable[[], bytes]
ASPECT = "pixel_aspect"


class Export:
    """The `labels` that are to be written to `path`.

    `xy` is (objects, landmarks, 2), x then y from the top left, and `objects` are their numbers in their
    images, from 1. A writer adds its warnings to `notes`. Writers for statistics count the `mirror_images`,
    and bring them to one hand if `reflect`.
    """

    def __init__(self, labels: Labels, path: Path, is_folder: bool = False, reflect: bool = True) -> None:
        if not all(map(is_path, labels.images)):
            raise ValueError("An annotation file names its images, so save the arrays as files first.")
        if np.isinf(labels.shapes).any():
            raise ValueError("A landmark lies at infinity. Mark a missing one with NaN.")
        self.labels, self.scheme, self.path = labels, labels.scheme, path
        self.xy = np.where(
            np.isnan(labels.shapes).any(axis=2, keepdims=True), np.nan, labels.shapes[..., ::-1]
        )
        self.is_folder = is_folder
        self.notes: list[str] = []
        self.reflect, self.mirror_images = reflect, 0
        self.files = [os.path.abspath(image) for image in labels.images]  # noqa: PTH100, since links must stay
        self.frames = [
            image.frame if isinstance(image, ImageFile) and image.frame is not None else _serialisable(frame)
            for image, frame in zip(labels.images, labels.column("frame"), strict=True)
        ]
        images = list(zip(self.files, self.frames, strict=True))
        is_numbered = are_object_numbers(images, labels.column("object"))
        self.objects = object_numbers(images, labels.column("object"))
        self.columns = {
            name: [_serialisable(value) for value in values]
            for name, values in {**labels.columns, "frame": self.frames}.items()
            if name not in (SIZE, *["object"] * is_numbered)
            and any(_serialisable(value) is not None for value in values)
        }
        if is_numbered and len(labels):
            self.columns["id"] = self.ids
        self.faults = faults_of(labels)
        if "failed" in self.faults:
            self.columns["failed"] = [fault == "failed" for fault in self.faults]

    def __len__(self) -> int:
        return len(self.xy)

    @cached_property
    def paths(self) -> list[str]:
        """Each object's image file, relative to the folder that is written to."""
        folder = self.path.absolute() if self.is_folder else self.path.absolute().parent
        return [_relative(file, folder) for file in self.files]

    @cached_property
    def names(self) -> list[str]:
        """`paths` with the frame, for formats that have no other place for it."""
        pairs = zip(self.paths, self.frames, strict=True)
        return [path if frame is None else f"{path}#frame={frame}" for path, frame in pairs]

    @cached_property
    def object_column(self) -> dict[str, list[int]]:
        """For a table with a row for each object: a column that numbers them, if an image has several."""
        return {"object": self.objects} if max(self.objects) > 1 else {}

    @cached_property
    def titles(self) -> list[str]:
        """What to call each object in a message."""
        pairs = zip(self.names, self.objects, strict=True)
        return [name if number == 1 else f"{name} (object {number})" for name, number in pairs]

    def stems(self, within: Path | None = None) -> list[str]:
        """A distinct file stem for each object, relative to `within` or to the images' common folder."""
        pairs = zip(self.image_stems(within), self.objects, strict=True)
        return [stem if number == 1 else f"{stem}.object{number}" for stem, number in pairs]

    def image_stems(self, within: Path | None = None) -> list[str]:
        """As `stems`, but the objects of one image share theirs."""
        folders = {os.path.dirname(file) for file in self.files}  # noqa: PTH120
        root = Path(os.path.commonpath(list(folders))) if folders else Path()
        root = within if within and root.is_relative_to(within) else root
        whole = {file: _relative(file, root) for file in self.files}
        bare = {
            file: name.rpartition(".")[0] if name.lower().endswith(SUFFIXES) else name
            for file, name in whole.items()
        }
        uses = Counter(stem.casefold() for stem in bare.values())
        return [
            (bare[file] if uses[bare[file].casefold()] == 1 else whole[file])
            + ("" if frame is None else f".frame{frame}")
            for file, frame in zip(self.files, self.frames, strict=True)
        ]

    @cached_property
    def ids(self) -> list[str]:
        """Each object's ID or, where it has none, its stem."""
        known = self.columns.get("id", [None] * len(self))
        return [stem if one is None else str(one) for one, stem in zip(known, self.stems(), strict=True)]

    @cached_property
    def distinct_ids(self) -> list[str]:
        """`ids` or, if two objects share one, the stems."""
        return self.ids if len(set(self.ids)) == len(self) else self.stems()

    def file_each(self, suffix: str) -> list[Path]:
        """The path of each object's file, in a format that has a file for each."""
        if self.is_folder:
            return [self.path / f"{stem}{suffix}" for stem in self.stems(self.path.absolute())]
        if len(self) != 1:
            raise ValueError(f"A {suffix} file holds one object, and there are {len(self)}. Name a folder.")
        return [self.path]

    @cached_property
    def infos(self) -> list[ImageInfo | None]:
        """The header of each object's image, or None where it cannot be read."""
        return readable_infos(with_progress(self.files, "Measuring the images"))

    @cached_property
    def sizes(self) -> list[tuple[int, int] | None]:
        """The (rows, columns) of each object's image, or None where they are unknown."""
        pairs = zip(self.infos, self.labels.column(SIZE), strict=True)
        return [info.size if info else stated for info, stated in pairs]

    @cached_property
    def aspects(self) -> Array:
        """(objects,): the height of each one's pixels over their width."""
        return np.array([info.aspect if info else 1.0 for info in self.infos])

    @cached_property
    def scales(self) -> list[tuple[float | None, str | None]]:
        """Each object's (width of a pixel, unit): its own, or else its image's."""
        return list(map(pixel_width, self.labels.column("scale"), self.labels.column("unit"), self.infos))

    def state_aspects(self) -> None:
        """For a format that holds pixels as they are: say so if they are not square."""
        if stretched := int((self.aspects != 1).sum()):
            self.columns[ASPECT] = self.aspects.tolist()
            self.notes.append(
                f"The pixels are not square for {stretched} of the objects. For true shapes, multiply y by "
                f"{ASPECT}, or export TPS, MorphoJ, Procrustes or geomorph."
            )

    def upright(self) -> tuple[Array, list[tuple[int, int] | None]]:
        """`xy` and `sizes` in the images as their orientation turns them, which is how OpenCV reads them."""
        xy, sizes = self.xy.copy(), list(self.sizes)
        for row, info in enumerate(self.infos):
            if info and info.orientation != 1:
                xy[row] = upright_points(xy[row, :, ::-1], info.size, info.orientation)[:, ::-1]
                sizes[row] = upright_size(info.size, info.orientation)
        return xy, sizes

    def metadata(self, row: int, but: tuple[str, ...] = ()) -> dict[str, Any]:
        """An object's columns, without its frame, those in `but`, and values that are the default."""
        metadata = {
            name: values[row]
            for name, values in self.columns.items()
            if values[row] not in (None, "")
            and name not in ("frame", *but)
            and (name, values[row]) not in (("status", "confirmed"), ("mirrored", False), ("failed", False))
        }
        if (info := self.infos[row]) and info.orientation != 1 and PIXELS not in but:
            metadata[PIXELS] = "stored"
        return metadata


def faults_of(labels: Labels) -> list[str]:
    """For each object: "failed" for a bad fit that nobody has confirmed, "skipped", or else ""."""
    statuses = [str(status).strip().lower() for status in labels.column("status")]
    faults = ["skipped" if status == "skipped" else "" for status in statuses]
    scores, verdicts = labels.column("score"), labels.column("verdict")
    for row, status in enumerate(statuses):
        if status in ("proposed", "accepted", "in progress") and is_failure(scores[row], verdicts[row]):
            faults[row] = "failed"
    return faults


def _serialisable(value: Any) -> Any:
    """A value that JSON and CSV can hold, and None for NaN."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str):
        return str(value)
    return (
        None if value is None or value != value else value if isinstance(value, int | float) else str(value)
    )


def _relative(file: str, folder: Path) -> str:
    try:
        return os.path.relpath(file, folder).replace(os.sep, "/")
    except ValueError:  # Windows has no path from one drive to another.
        return file
