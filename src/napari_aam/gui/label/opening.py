"""Finding and opening the project for a folder, for labels, or for an Image layer."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import tifffile

from napari_aam.core.files import in_real_folders, replacing
from napari_aam.core.labels import Labels
from napari_aam.core.progress import with_progress
from napari_aam.core.words import listing
from napari_aam.formats.reading import read_landmarks
from napari_aam.formats.registry import IMPORTED_UNASKED, OWN_SUFFIXES, WHOLE_SET_SUFFIXES
from napari_aam.gui.planes import Plane
from napari_aam.images.listing import list_files
from napari_aam.images.reading import ImageFile
from napari_aam.project.exchange import import_labels
from napari_aam.project.location import has_project
from napari_aam.project.records import Key
from napari_aam.project.store import Project

_SECONDS_OF_COUNTING = 0.3  # Any other stacks and videos are found once the first image is shown.


class OpenedProject(NamedTuple):
    """`main` holds the main labels, and `offer` is a file in the folder that the user may want to import."""

    project: Project
    main: Project
    notes: list[str]
    offer: Path | None


def open_project(folder: Path, auto_import: bool = True) -> OpenedProject:
    """A new project imports unambiguous landmark files unasked, and offers to import any others."""
    project = Project(folder, counting=_SECONDS_OF_COUNTING)
    notes, offer = list(project.notes), None
    new = not len(project.landmarks) and project.history.titles() == (None, None)
    if new:
        below = {key.path.rpartition("/")[0] for key in project.keys} - {""}
        near = [*project.folder.parents, *(project.folder / path for path in sorted(below))]
        if others := [other for other in near if has_project(other)]:
            notes.append(
                f"This is a new project. For the labels made in {listing(others, 3)}, open that folder."
            )
    if new and auto_import:
        if suffix := next((suffix for suffix in IMPORTED_UNASKED if list_files(folder, {suffix})), None):
            try:
                labels = read_landmarks(folder, IMPORTED_UNASKED[suffix].name)
                notes += labels.notes
                notes += [
                    *import_labels(project, labels),
                    f"They came from the {suffix} files; Undo takes them out.",
                ]
            except (ValueError, OSError) as error:
                notes.append(f"The {suffix} files here were not imported. {error}")
        elif files := list_files(folder, WHOLE_SET_SUFFIXES, nested=False):
            offer = min(files, key=lambda file: file.suffix.lower() not in OWN_SUFFIXES)
    return OpenedProject(project, project, notes, offer)


def open_blind_repeat(folder: Path, labeller: str) -> OpenedProject:
    return OpenedProject(Project(folder, labeller), Project(folder), [], None)


def folder_of(labels: Labels) -> Path:
    """The project that holds the images of `labels`, or else the folder that they share."""
    if not len(labels):
        raise ValueError("None of these labels has an image.")
    return project_above(Path(os.path.commonpath({Path(image).absolute().parent for image in labels.images})))


def project_above(folder: Path) -> Path:
    """The nearest folder with a project, from `folder` up, or else `folder`."""
    return next((above for above in (folder, *folder.parents) if has_project(above)), folder)


def project_and_key(file: Path) -> tuple[Path, Key]:
    """The project folder of an image file, and the file's key in it."""
    folder, [key] = locate_all([ImageFile(file)])
    return folder, key


def locate_all(files: Sequence[ImageFile]) -> tuple[Path, list[Key]]:
    paths = in_real_folders(files)
    folder = project_above(Path(os.path.commonpath({path.parent for path in paths})))
    pairs = zip(paths, files, strict=True)
    return folder, [Key(path.relative_to(folder).as_posix(), file.frame or 0) for path, file in pairs]


def save_planes(planes: Sequence[Plane], folder: Path) -> Path:
    """Write planes of one layer as the frames of a TIFF file. No file is overwritten."""
    layer = planes[0].layer
    name = re.sub(r"[^\w -]", "_", layer.name).strip()[:80]
    file = folder / f"{name or 'image'}.tif"
    if file.exists():
        raise ValueError(f"{file} exists already. Choose an empty folder, or rename the layer.")
    first = planes[0].pixels()
    with (
        replacing(file) as stream,
        tifffile.TiffWriter(stream, bigtiff=len(planes) * first.nbytes > 2**31) as tiff,
    ):
        pages = (plane.pixels() for plane in with_progress(planes, "Saving images"))
        tiff.write(
            pages,
            shape=(len(planes), *first.shape),
            dtype=first.dtype,
            photometric="rgb" if layer.rgb else "minisblack",
            metadata={"axes": "TYXS" if layer.rgb else "TYX"},
        )
    return file
