"""The ways into a project: a folder, an annotation file, or an Image layer."""

import os
from pathlib import Path
from typing import NamedTuple

import tifffile
from napari.layers import Image

from napari_aam.core.files import replacing
from napari_aam.core.labels import Labels
from napari_aam.core.progress import track
from napari_aam.formats.reading import read_landmarks
from napari_aam.gui.planes import planes_of
from napari_aam.images.listing import list_files
from napari_aam.project.database import FILE_NAME
from napari_aam.project.exchange import import_labels
from napari_aam.project.scan import some
from napari_aam.project.store import Project

_WHOLE_SET_SUFFIXES = frozenset({".tps", ".csv", ".json", ".xml"})


class Opened(NamedTuple):
    """`offer` is a file in the folder that may hold labels."""

    project: Project
    notes: list[str]
    offer: Path | None


def open_project(folder: Path, take_in: bool = True) -> Opened:
    """A new project takes in the .pts files beside its images, which can mean only one thing."""
    project = Project(folder)
    notes, offer = list(project.notes), None
    new = not len(project.slots) and project.step_titles() == (None, None)
    if new:
        below = {key.path.rpartition("/")[0] for key in project.keys} - {""}
        near = [*project.folder.parents, *(project.folder / path for path in sorted(below))]
        if others := [other for other in near if (other / FILE_NAME).exists()]:
            notes.append(f"This is a new project. For the labels made in {some(others)}, open that folder.")
    if new and take_in:
        if list_files(folder, {".pts"}):
            try:
                labels = read_landmarks(folder, "pts")
                notes += labels.notes
                notes += [
                    *import_labels(project, labels),
                    "They came from the .pts files; Undo takes them out.",
                ]
            except (ValueError, OSError) as error:
                notes.append(f"The .pts files here were not imported. {error}")
        elif files := list_files(folder, _WHOLE_SET_SUFFIXES, nested=False):
            offer = min(files, key=lambda file: file.suffix.lower() != ".tps")
    return Opened(project, notes, offer)


def folder_of(labels: Labels) -> Path:
    """The project that holds the images of `labels`, or else the folder that they share."""
    if not len(labels):
        raise ValueError("None of these labels has an image.")
    return project_above(Path(os.path.commonpath({Path(image).absolute().parent for image in labels.images})))


def project_above(folder: Path) -> Path:
    """The nearest folder with a project, from `folder` up, or else `folder`."""
    return next((above for above in (folder, *folder.parents) if (above / FILE_NAME).exists()), folder)


def save_layer(layer: Image, folder: Path) -> None:
    """Write each plane of `layer` as a TIFF file. No file is overwritten."""
    planes = planes_of(layer)
    files = [folder / f"image_{number:04}.tif" for number in range(1, len(planes) + 1)]
    if taken := next((file for file in files if file.exists()), None):
        raise ValueError(f"{taken} exists already. Choose an empty folder.")
    for plane, file in zip(track(planes, "Saving images"), files, strict=True):
        with replacing(file) as stream:
            tifffile.imwrite(stream, plane.pixels(), photometric="rgb" if layer.rgb else "minisblack")
