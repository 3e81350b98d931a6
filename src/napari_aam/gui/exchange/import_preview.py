"""What the Import dialog shows of a file. It is computed in a worker thread and holds no widgets."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from napari_aam.core.files import PathLike
from napari_aam.core.labels import Labels
from napari_aam.core.words import plural
from napari_aam.formats.columns import UnclearColumns
from napari_aam.formats.conventions import Convention
from napari_aam.formats.document import FormatError
from napari_aam.formats.importer import Importer, NoImages, NoScale, UnreadImages
from napari_aam.formats.options import Ambiguous, Options
from napari_aam.formats.reading import ParsedLabels, parse_labels
from napari_aam.formats.registry import READERS
from napari_aam.images.listing import list_files

_OPTION_ADVICE = re.compile(r" \(see --[a-z-]+\)| To use it, give it as --[a-z-]+\.")


@dataclass(frozen=True)
class ImportPreview:
    """`labels` are those with an image under `convention`, or None with a `problem` that the user can fix.

    `questions` are the options that could not be inferred. For a format with one file for each image,
    `siblings` counts the files of that format in the folder. A person must confirm the labels if the
    columns are in doubt (`unclear`), or if the points seem not to sit on their images (`misplaced`).
    If only some are misplaced, `misplaced_row` is a row of `labels` on one of their images.
    """

    source: ParsedLabels
    importer: Importer
    convention: Convention
    questions: tuple[str, ...]
    siblings: int
    labels: Labels | None = None
    problem: str = ""
    unclear: UnclearColumns | None = None
    misplaced: str = ""
    misplaced_row: int | None = None

    @property
    def format(self) -> str:
        return self.source.format.name

    @property
    def summary(self) -> str:
        total, found = len(self.source.raw.images), len(self.labels or ())
        objects = plural(total, "object") if found in (0, total) else f"{found} of {total} objects"
        return f"{self.source.format.title}: {objects} with {plural(len(self.source.raw.scheme), 'landmark')}"

    def read_as(self, convention: Convention) -> "ImportPreview":
        try:
            labels, problem = self.importer.labels(convention)[0].with_images(), ""
        except UnreadImages as error:
            labels, problem = None, str(error)
        except NoImages:
            labels, problem = None, ""
        except NoScale:
            labels, problem = None, "Enter the length of one pixel, in the file's unit."
        if labels:
            labels = replace(labels, notes=for_the_window([*self.source.left_out, *labels.notes]))
        elif not problem:
            problem = f"No image was found, such as {self.source.raw.images[0]}. Press “Find images…”."
        read = replace(self, convention=convention, labels=labels or None, problem=problem)
        return replace(read, misplaced="", misplaced_row=None)


def for_the_window(notes: Iterable[str]) -> tuple[str, ...]:
    """Notes on a file, without their advice on the command's options."""
    return tuple(_OPTION_ADVICE.sub("", note) for note in notes)


def preview_import(path: Path, options: Options, project: Path | None) -> ImportPreview | FormatError:
    """Images are looked for where `options` says, or else in the `project` and near the file.

    An error that other roles for a table's columns may mend is returned, so that they can be shown.
    """
    try:
        try:
            return _preview(path, options, project)
        except UnclearColumns as unclear:
            guessed = replace(options, columns={**(options.columns or {}), **unclear.answers})
            return replace(_preview(path, guessed, project), unclear=unclear)
    except FormatError as error:
        if not error.columns:
            raise
        return error


def _preview(path: Path, options: Options, project: Path | None) -> ImportPreview:
    source = parse_labels(path, options)
    places: list[PathLike | None] = [options.images]
    if project and not options.images:
        places = [None, project] if path.absolute().is_relative_to(project.absolute()) else [project, None]
    for place in places:
        if (importer := Importer(path, source.raw, replace(options, images=place))).has_images:
            break
    try:
        convention, questions = importer.infer_convention(), tuple[str, ...]()
    except Ambiguous as ambiguous:
        convention, questions = Convention(*ambiguous.guess), ambiguous.options
    indexes = READERS[source.format.name].index_suffixes
    is_part = bool(indexes) and source.path.suffix.lower() not in indexes  # As one of YOLO's label files is.
    each = source.raw.by_file_name or source.format.file_each or is_part
    siblings = (
        len(list_files(path.parent, {path.suffix.lower()}, nested=False)) if each and path.is_file() else 0
    )
    preview = ImportPreview(source, importer, convention, questions if importer.has_images else (), siblings)
    preview = preview.read_as(convention)
    fault = importer.misplacement(convention) if preview.labels and not questions else None
    if not (fault and preview.labels):
        return preview
    row = list(preview.labels.images).index(importer.image_of(fault.rows[0])) if fault.rows else None
    return replace(preview, misplaced=fault.cause, misplaced_row=row)
