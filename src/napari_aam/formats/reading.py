"""Reading an annotation file, or a folder of them, as labels."""

import posixpath
import warnings
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from napari_aam.core.extras import MissingLibrary
from napari_aam.core.files import PathLike
from napari_aam.core.labels import Labels
from napari_aam.core.progress import report, with_progress
from napari_aam.core.words import listing
from napari_aam.formats.document import Column, Document, FormatError
from napari_aam.formats.format import Format
from napari_aam.formats.importer import Importer, SomeMisplaced
from napari_aam.formats.options import LabelWarning, Options
from napari_aam.formats.raw_labels import CANDIDATES, RawLabels, combine
from napari_aam.formats.registry import OWN_SUFFIXES, READERS, SUFFIXES, format_to_read, recognise
from napari_aam.formats.unread import UNREAD_SUFFIXES, UnreadFormat
from napari_aam.images.listing import list_files

MOST_COORDINATE = 10**9


class NoLandmarkFiles(FormatError):
    """A folder has no annotation file at all."""


def read_landmarks(
    path: PathLike,
    format: str | None = None,
    *,
    images: PathLike | None = None,
    y: str | None = None,
    axes: str | None = None,
    exif: str | None = None,
    units: str | None = None,
    scale: float | None = None,
    base: int | None = None,
    image_size: tuple[int, int] | None = None,
    kind: str | None = None,
    columns: Mapping[str | int, str] | None = None,
    sheet: str | None = None,
    check_placement: bool = True,
) -> Labels:
    """Read the labels in an annotation file, or in a folder of them, and find their images.

    No option is needed unless an error names it. What a file does not state, such as the direction of y, is
    inferred from its images. An option that is given overrules the format's own convention.

    Parameters
    ----------
    path : path-like
        An annotation file, or a folder that is searched for them.
    format : str, optional
        The format's name, such as "tps" or "coco". By default the content decides.
    images : path-like, optional
        The folder of images, if they are not near the file; or the one image or video.
    y : {"down", "up"}, optional
        Whether y counts down from the top of the image or up from its bottom.
    axes : {"xy", "yx"}, optional
        The order of each point's two numbers.
    exif : {"stored", "turned"}, optional
        Whether photographs were labelled as stored, or as turned by their EXIF orientation tag.
    units : {"pixels", "physical"}, optional
        Whether the numbers are pixels, or lengths that must be divided by the length of a pixel.
    scale : float, optional
        The length of a pixel, where neither the file nor the image states it.
    base : {0, 1}, optional
        What the coordinates of .pts files count from.
    image_size : (int, int), optional
        The (rows, columns) of images that cannot be found.
    kind : str, optional
        The category, group or count of landmarks to read, of several. By default, the commonest.
    columns : dict, optional
        What a table's columns are, where the guess is wrong. A key is a heading, a pattern such as "box*", a
        number from 1 or a range such as "11-20". A value is "image", "frame", "object", "landmark", "x",
        "y", "visible", "hidden", "info" or "ignore".
    sheet : str, optional
        The sheet of a workbook to read. By default, the first that looks like a table of points.
    check_placement : bool, optional
        Whether to refuse points that plainly do not sit on their images. True by default.

    Returns
    -------
    Labels
        Its `shapes` are (objects, landmarks, 2) in (row, column), NaN where a landmark is missing. Its
        `notes` say what was not found, left out or inferred.

    Raises
    ------
    ValueError
        If the file is malformed, too large, 3-D or already aligned; or if neither it nor its images
        determine an option; or if the points plainly do not sit on their images. The message names the
        line, the option or the likely cause.
    OSError
        If `path` cannot be read, or `images` does not exist.

    Warns
    -----
    UserWarning
        If records are left out or do not fit their images.

    Examples
    --------
    >>> labels = aam.read_landmarks("wings/train")
    >>> labels.shapes.shape == (len(labels.images), len(labels.names), 2)
    True
    """
    options = Options(
        format, images, y, axes, exif, units, scale, base, image_size, kind, columns, sheet, check_placement
    )
    parsed = parse_labels(path, options)
    importer = Importer(parsed.path, parsed.raw, options)
    convention = importer.infer_convention()
    labels, problems = importer.labels(convention)
    labels = replace(labels, notes=(*parsed.left_out, *labels.notes))
    fault = importer.misplacement(convention)
    if fault and fault.rows:
        error = SomeMisplaced(
            f"Some points in {path} do not sit on their images. {fault.cause} Mend or remove such records. "
            "To read them as they are, give --no-check-placement; in Python, check_placement=False."
        )
        error.labels, error.brief = labels, f"Some points do not sit on their images. {fault.cause}"
        raise error
    if fault:
        remedy = f" If so, give {fault.remedy}." if fault.remedy else ""
        raise FormatError(
            f"The points in {path} do not sit on their images. {fault.cause}{remedy} If they are right as "
            "they are, give --no-check-placement. In Python these are keywords, as in check_placement=False."
        )
    for problem in (*parsed.left_out, *problems):
        warnings.warn(problem, LabelWarning, stacklevel=2)
    return labels


@dataclass(frozen=True)
class ParsedLabels:
    """A parsed file or folder, before its images are found.

    `raw` holds the records of one of its `kinds`. `left_out` has a sentence for each other kind.
    `columns` and `sheets` are those of a table, or of the last in a folder.
    """

    path: Path
    format: Format
    raw: RawLabels
    kinds: list[str]
    left_out: list[str]
    columns: tuple[Column, ...] = ()
    sheet: str | None = None
    sheets: tuple[str, ...] = ()


def parse_labels(path: PathLike, options: Options) -> ParsedLabels:
    """Parse an annotation file, or a folder of them, without opening any image."""
    path = Path(path)
    format = format_to_read(options.format) if options.format else None
    report(f"Reading {path.name}")
    if path.is_dir():
        format, raws, document = _read_folder(path, format, options)
    else:
        document = Document(path, options)
        format, raws = _read_file(document, format)
    if not raws:
        raise FormatError(f"{path} holds no landmarks.")
    return ParsedLabels(
        path, format, *combine(raws, options.kind), document.columns, document.sheet, tuple(document.sheets)
    )


def _read_file(document: Document, format: Format | None) -> tuple[Format, list[RawLabels]]:
    if format is None or document.is_binary != READERS[format.name].is_binary:
        format = recognise(document, or_any_table=True)
    try:
        raws = [raw for raw in READERS[format.name].read(document) if raw.images]
    except FormatError:
        raise
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        # JSON may hold a value of any type in any place, so a malformed file can raise any of these.
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise document.error(f"this cannot be read as {format.title}: {cause}") from error
    finally:
        document.parsed.clear()
    if document.options.columns and not document.columns:
        raise document.error(f"the columns of {format.title} are fixed, so they cannot be given roles")
    for raw in raws:
        raw.notes += [f"{document.path.name}: {note}" for note in document.notes]
        _check_coordinates(document, raw)
    return format, raws


def _check_coordinates(document: Document, raw: RawLabels) -> None:
    """Refuse a point that is infinite, impossibly large, or has only one coordinate."""
    valid = abs(raw.points) < MOST_COORDINATE
    if valid.all():
        return
    missing = np.isnan(raw.points)
    invalid = np.argwhere(~(valid[..., 0] & valid[..., 1] | missing[..., 0] & missing[..., 1]))
    if len(invalid):
        name, image = raw.scheme.names[invalid[0, 1]], raw.images[invalid[0, 0]]
        raise document.error(
            f"landmark {name} of {image} is not two finite numbers below {MOST_COORDINATE:,}"
        )


def _read_folder(
    folder: Path, format: Format | None, options: Options
) -> tuple[Format, list[RawLabels], Document]:
    """Read the files of the folder's commonest format, and note the others. The last is returned too."""
    files = list_files(folder, format.suffixes if format else SUFFIXES | UNREAD_SUFFIXES)
    groups: dict[Format, list[Path]] = defaultdict(list)
    passed_over = []
    refusal: Exception | None = None
    certain = [file for file in files if file.suffix.lower() in OWN_SUFFIXES]
    for file in with_progress(certain or files, "Looking for landmarks"):
        if certain:
            groups[format or OWN_SUFFIXES[file.suffix.lower()]].append(file)
            continue
        try:
            if (found := recognise(Document(file, options))) is (format or found):
                groups[found].append(file)
                continue
        except (MissingLibrary, UnreadFormat) as error:
            refusal = refusal or error
        except FormatError:
            pass
        passed_over.append(file)
    if not groups:
        raise refusal or NoLandmarkFiles(f"{folder} holds no landmark files.")
    format = max(groups, key=lambda one: len(groups[one]))
    passed_over += [file for other in groups if other is not format for file in groups[other]]
    indexes = [file for file in groups[format] if file.suffix.lower() in READERS[format.name].index_suffixes]
    groups[format] = indexes or groups[format]
    raws = []
    for file in with_progress(groups[format], "Reading landmarks"):
        below = file.parent.relative_to(folder).as_posix()
        document = Document(file, options)
        for raw in _read_file(document, format)[1]:
            if below != ".":
                raw.images = [posixpath.join(below, name) for name in raw.images]
                if CANDIDATES in raw.columns:
                    raw.columns[CANDIDATES] = [one and one.below(below) for one in raw.columns[CANDIDATES]]
            raws.append(raw)
    if raws and passed_over:
        names = listing([file.relative_to(folder).as_posix() for file in passed_over])
        raws[0].notes.append(f"The {format.title} files were read, and not {names}.")
    if raws and len(groups[format]) > 1:
        _refuse_overlap(folder, raws)
    return format, raws, document


def _refuse_overlap(folder: Path, raws: list[RawLabels]) -> None:
    """Refuse two multi-image files that label the same image: they are likely versions of one set."""
    owners: dict[tuple[str, object, str], int] = {}
    for number, raw in enumerate(raws):
        if len(raw.images) > 1 and not raw.by_file_name:
            for image, frame in zip(
                raw.images, raw.columns.get("frame") or [None] * len(raw.images), strict=True
            ):
                if owners.setdefault((image, frame, raw.kind), number) != number:
                    raise FormatError(
                        f"More than one file in {folder} labels {image}. Name the file to read."
                    )
