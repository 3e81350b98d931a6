"""From a file's raw labels to `Labels`: finding the images, and converting the points to their pixels."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.files import PathLike
from napari_aam.core.labels import Labels
from napari_aam.core.lazy_list import LazyList
from napari_aam.core.progress import with_progress
from napari_aam.core.words import listing, plural
from napari_aam.formats.candidates import choose_names
from napari_aam.formats.conventions import Convention, ImageGeometry, infer_convention, looks_aligned
from napari_aam.formats.document import FormatError
from napari_aam.formats.matching import find_images
from napari_aam.formats.metadata import PIXELS, typed_columns
from napari_aam.formats.options import CHOICES, Options
from napari_aam.formats.placement import Misplacement, Placement
from napari_aam.formats.raw_labels import CANDIDATES, ORDER, PLANE, SIZE, RawLabels
from napari_aam.images.file_types import VIDEO_SUFFIXES
from napari_aam.images.info import ImageInfo
from napari_aam.images.reading import ImageFile, image_info
from napari_aam.images.unread import UNREAD_SUFFIXES

_FRAME_IN_NAME = re.compile(r"(.*)#frame=(\d+)")
_FRAME_IN_FILE_NAME = re.compile(r"(.*?)(?:\.frame(\d+))?(?:\.object\d+)?")


class NoImages(FormatError):
    """The points cannot be converted without the size of their images, and no image was found."""


class UnreadImages(NoImages):
    """The images are there, but none can be read. The message says why."""


class NoScale(FormatError):
    """The numbers are lengths, and nothing gives the length of a pixel."""


class SomeMisplaced(FormatError):
    """Some records do not sit on their images. `labels` are all of them, as the file has them."""

    labels: Labels


class Importer:
    """Finds and measures the images of `raw` once, so that several conventions can be tried quickly.

    `stated` holds each option of `CHOICES` as the user or the file gives it, or None if it must be inferred.
    """

    def __init__(self, path: Path, raw: RawLabels, options: Options) -> None:
        if raw.maybe_aligned and options.units is None and looks_aligned(raw.points):
            raise FormatError(
                f"{path} holds aligned or rescaled shapes, not pixels, so they cannot go on an image. "
                "Use the file of raw coordinates."
            )
        self._path, self._raw, self._options = path, raw, options
        self._columns = typed_columns(
            {name: values for name, values in raw.columns.items() if name not in (CANDIDATES, PLANE, ORDER)}
        )
        self._notes: list[str] = []
        self._problems: list[str] = []
        self._names = self._without_frames()
        self._found: dict[int, PathLike] = {}
        self._refusal = self._failure = ""  # Why images of an unread kind, and others, could not be read.
        count = len(self._names)
        scales = np.array(self._columns.get("scale") or np.full(count, np.nan), float)
        self._geometry = ImageGeometry(
            np.full((count, 2), np.nan), np.ones(count, int), scales, raw.fractions
        )
        infos = self._find_images()
        exif = self._measure_images(infos)
        self.stated = {option: getattr(options, option) or getattr(raw, option) for option in CHOICES}
        self.stated["exif"] = self.stated["exif"] or exif
        if self.stated["units"] is None and np.isnan(scales).all():
            self.stated["units"] = "pixels"

    @property
    def has_images(self) -> bool:
        return bool(self._found)

    @property
    def has_tags(self) -> bool:
        """Whether any photograph has an EXIF tag that would turn it."""
        return bool((self._geometry.tags > 1).any())

    def infer_convention(self) -> Convention:
        """The convention that fits the file and its images. Raises `Ambiguous` if several do."""
        return infer_convention(self._path, self._raw.points, self._geometry, self._readable, self.stated)

    def misplacement(self, convention: Convention) -> Misplacement | None:
        """Why the points plainly do not sit on their images under `convention`, or None."""
        if not (self._options.check_placement and self._found):
            return None
        unknown = np.nan, np.nan
        sizes = np.array(
            [size or unknown for size in self._raw.columns.get(SIZE) or [None] * len(self._names)]
        )
        settled = [name for name in CHOICES if getattr(self._options, name) or self.stated[name] is None]
        # A fit that the file itself calls failed may lie anywhere, so it says nothing about the file.
        failed = self._columns.get("failed")
        images = {row: image for row, image in self._readable.items() if not (failed and failed[row])}
        statuses = enumerate(self._columns.get("status", ()))
        fitted = [row for row, status in statuses if str(status).strip().lower() in ("proposed", "accepted")]
        fault = Placement(self._raw.points, self._geometry, sizes, convention, settled).fault(images, fitted)
        if fault and fault.rows:
            seen = f"That is so in at least {self._describe(list(fault.rows))}."
            return fault._replace(cause=f"{seen} {fault.cause}")
        return fault

    def image_of(self, row: int) -> PathLike:
        """The image that was found for a record."""
        return self._found[row]

    @property
    def _readable(self) -> dict[int, PathLike]:
        return {row: image for row, image in self._found.items() if self._geometry.sizes[row, 0] > 0}

    def labels(self, convention: Convention) -> tuple[Labels, list[str]]:
        """The labels under `convention`, and those of their notes that deserve a warning."""
        geometry, names, problems = self._geometry, self._names, list(self._problems)
        shapes = geometry.to_pixels(self._raw.points, convention)
        lacking = np.zeros(len(names), bool)
        if self._refusal and not (self._found or self._options.image_size):
            raise UnreadImages(self._refusal)
        if convention.y == "up" or geometry.fractions:
            lacking |= np.isnan(geometry.sizes[:, 0])
            if lacking.all() and self._failure:
                raise UnreadImages(f"{self._path} needs the size of its images. {self._failure}")
            if lacking.all():
                raise NoImages(
                    f"{self._path} needs the size of its images, and none was found (such as {names[0]}). "
                    "Give their folder as --images, or their size as --image-size; in Python, images= or "
                    "image_size=."
                )
        if convention.units == "physical":
            lacking |= np.isnan(geometry.scales)
            if lacking.all():
                raise NoScale(f"{self._path} is in physical units. Give the length of a pixel as --scale.")
        if lacking.any():
            problems.append(f"Left out {self._describe(lacking)}, as the image's size or scale is needed.")
        if self._found or SIZE in self._columns:
            off = 4 * geometry.outside(shapes).sum(axis=1) > (~np.isnan(shapes[..., 0])).sum(axis=1)
            if off.any():
                problems.append(f"Many points lie off the image in {self._describe(off)}.")
        decided = [CHOICES[name][getattr(convention, name)] for name in CHOICES if self.stated[name] is None]
        notes = [*self._raw.notes, *problems, *self._notes]
        if decided and self._found:
            notes.append(f"Read so that {', and '.join(decided)}.")
        if not len(self._raw.scheme):
            notes.append(f"{self._path.name} holds no landmarks.")
        unmatched = [row for row in range(len(names)) if row not in self._found]
        columns = {name: values for name, values in self._columns.items() if name != PIXELS}
        if not unmatched:
            columns.pop(SIZE, None)
        labels = Labels(self._images(), shapes, self._raw.scheme, columns, tuple(notes), tuple(unmatched))
        return labels.select(np.flatnonzero(~lacking)) if lacking.any() else labels, problems

    def _describe(self, rows: Array | list[int]) -> str:
        """A count and a short list of the records in `rows`, for a message."""
        chosen = np.arange(len(self._names))[rows]
        return f"{plural(len(chosen), 'record')} ({listing([self._names[row] for row in chosen])})"

    def _without_frames(self) -> list[str]:
        """The images' file names. A frame number within a name is moved to the column "frame"."""
        names = self._raw.images
        if not re.search(r"[#.]frame|\.object", "\n".join(names)):
            return names
        pattern = _FRAME_IN_FILE_NAME if self._raw.by_file_name else _FRAME_IN_NAME
        names, frames = list(names), self._columns.get("frame", [None] * len(names))
        for row, name in enumerate(names):
            if parts := pattern.fullmatch(name):
                names[row], frames[row] = parts[1], int(parts[2]) if parts[2] else frames[row]
        self._columns.update(typed_columns({"frame": frames}))
        return names

    def _choose_names(self, candidates: Sequence[Any], given: Path | None) -> None:
        """Settle the name of each record that has several, and say where a stale one was overruled."""
        written = self._names
        self._names, undecided = choose_names(written, candidates, self._path, given)
        if renamed := [
            row
            for row, one in enumerate(candidates)
            if one and one.may_be_stale and self._names[row] in one.names[:-1]
        ]:
            self._notes.append(
                "The image has the annotation file's own name, not the one written in it, for "
                f"{self._describe(renamed)}."
            )
        if undecided:
            self._problems.append(
                f"The annotation file's own name was followed for {self._describe(undecided)}, but the name "
                f"written in it, such as {written[undecided[0]]}, is an image too. Check these points."
            )

    def _find_images(self) -> dict[int, ImageInfo]:
        """Match each record to an image and frame. Returns the header of each row's readable image."""
        given = None if self._options.images is None else Path(self._options.images)
        if any(candidates := self._raw.columns.get(CANDIDATES, ())):
            self._choose_names(candidates, given)
        matches = find_images(self._names, self._path, given, self._raw.by_file_name)
        self._notes += matches.notes
        headers: dict[Path, ImageInfo | None] = {}
        for image in with_progress(dict.fromkeys(matches.found.values()), "Measuring the images"):
            try:
                headers[image] = image_info(image)
            except (OSError, ValueError) as error:
                headers[image], self._failure = None, self._failure or str(error)
                self._notes += [str(error)] if len(self._notes) < 8 else []
        frames = self._columns.get("frame") or [None] * len(self._names)
        planes = self._raw.columns.get(PLANE) or [None] * len(self._names)
        infos, frameless, beyond = {}, [], []
        for row, name in enumerate(self._names if matches.found else ()):
            if name not in matches.found:
                continue
            image, frame = matches.found[name], frames[row]
            if (info := headers[image]) and info.frames == 1 and not (frame and self._raw.by_file_name):
                frame = frames[row] = None  # A still image has no frames to choose from.
            if info and frame is not None and planes[row] is not None:
                frame = frames[row] = frame * info.slices + planes[row] if planes[row] < info.slices else -1
            if info and frame is not None and not 0 <= frame < info.frames:
                beyond.append(row)
                continue
            self._found[row] = image if frame is None else ImageFile(image, frame=frame)
            if info:
                # The pages of a TIFF may differ in size and scale.
                paged = frame and image.suffix.lower() not in VIDEO_SUFFIXES
                infos[row] = image_info(self._found[row]) if paged else info
                frameless += [row] if frame is None and info.frames > 1 else []
        if beyond:
            self._problems.append(f"The frame is not in the image for {self._describe(beyond)}.")
        if frameless:
            self._notes.append(
                f"The image has several frames, and none is named, for {self._describe(frameless)}."
            )
        if matches.ambiguous:
            cases = [
                f"{name} ({' or '.join(rivals)})" for name, rivals in list(matches.ambiguous.items())[:99]
            ]
            self._problems.append(f"It is not clear which image is meant by {listing(cases)}.")
        if unread := list(dict.fromkeys(matches.unread.values())):
            kind = UNREAD_SUFFIXES[unread[0].suffix.lower()]
            self._refusal = f"Cannot use {listing([file.name for file in unread], 3)}: {kind.refusal}"
            self._problems.append(self._refusal)
        known = {*matches.found, *matches.ambiguous, *matches.unread}
        if lost := [row for row, name in enumerate(self._names) if name not in known]:
            (self._problems if known else self._notes).append(
                f"No image was found for {self._describe(lost)}."
            )
        return infos

    def _measure_images(self, infos: dict[int, ImageInfo]) -> str | None:
        """Fill in the images' geometry. Returns the choice for "exif" that stated sizes imply, if any."""
        geometry, columns, options, count = self._geometry, self._columns, self._options, len(self._names)
        if options.image_size:
            columns[SIZE] = [size or tuple(options.image_size) for size in columns.get(SIZE, [None] * count)]
        if SIZE in columns:
            geometry.sizes[:] = [size or (np.nan, np.nan) for size in columns[SIZE]]
        if options.scale:
            geometry.scales[np.isnan(geometry.scales)] = options.scale
        implied, resized = set(), []
        for row, info in infos.items():
            stated, tag = tuple(geometry.sizes[row]), info.orientation
            if geometry.fractions:  # They fit the image at any size.
                stated = (np.nan, np.nan)
            if stated[0] > 0 and tag >= 5 and stated[0] != stated[1] and info.size in (stated, stated[::-1]):
                implied.add("stored" if info.size == stated else "turned")
                tag = 1 if info.size == stated and not options.exif else tag
            elif stated[0] > 0 and stated != info.size and not options.image_size:
                resized.append(row)
            if PIXELS in columns and columns[PIXELS][row] == "stored" and not options.exif:
                tag = 1
            geometry.sizes[row], geometry.tags[row] = info.size, tag
            if info.scale and np.isnan(geometry.scales[row]):
                geometry.scales[row] = info.scale
                columns.setdefault("unit", [None] * count)[row] = info.unit
        if not np.isnan(geometry.scales).all():
            columns["scale"] = [scale if scale > 0 else None for scale in geometry.scales.tolist()]
        if resized:
            self._problems.append(
                f"The image is not of the size that the file states in {self._describe(resized)}. "
                "If it was resized after labelling, the points will not fit it."
            )
        return "turned" if "turned" in implied else "stored" if implied or not self.has_tags else None

    def _images(self) -> Sequence[Any]:
        root = self._path if self._path.is_dir() else self._path.parent
        path_of = partial(_image_path, root, self._names, self._columns.get("frame"), self._found)
        images = LazyList(path_of, range(len(self._names)))
        # Building many paths takes as long as parsing the file.
        return images if len(images) - len(self._found) > 1000 else list(images)


def _image_path(
    root: Path, names: list[str], frames: list | None, found: dict[int, PathLike], row: int
) -> PathLike:
    """The image that was found for `row`, or else the path that the file gives."""
    if row in found:
        return found[row]
    path = root / names[row].replace("\\", "/")
    return path if not frames or frames[row] is None else ImageFile(path, frame=frames[row])
