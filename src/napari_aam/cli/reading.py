"""The options of every command that reads an annotation file."""

import re
import warnings
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from napari_aam.cli.console import warn
from napari_aam.cli.shared_options import Command, with_options
from napari_aam.formats.options import CHOICES, ROLES, LabelWarning

if TYPE_CHECKING:
    from napari_aam.core.labels import Labels

LabelsPath = Annotated[
    Path,
    typer.Argument(
        metavar="LABELS", help="An annotation file, a folder of them, or a folder labelled in napari."
    ),
]
Proposals = Annotated[
    bool, typer.Option("--proposals", help="Include a project's proposals and unfinished objects.")
]
Reflect = Annotated[
    bool,
    typer.Option(help="In TPS, MorphoJ, Procrustes and geomorph files, bring mirror images to one hand."),
]


def _choice(name: str, text: str) -> Any:
    return typer.Option(f"--{name}", metavar="|".join(CHOICES[name]), help=text)


def _options(
    image_folder: Annotated[
        Path | None,
        typer.Option("--images", metavar="FOLDER", help="Where the images are, if not near the file."),
    ] = None,
    y: Annotated[
        str | None, _choice("y", "Whether y counts down from the top or up from the bottom.")
    ] = None,
    axes: Annotated[str | None, _choice("axes", "Which axis comes first.")] = None,
    exif: Annotated[
        str | None, _choice("exif", "Whether photographs were labelled as their EXIF tag turns them.")
    ] = None,
    units: Annotated[str | None, _choice("units", "Whether the numbers are pixels or lengths.")] = None,
    scale: Annotated[
        float | None,
        typer.Option(
            metavar="LENGTH", help="The length of a pixel, where the file and the image state none."
        ),
    ] = None,
    base: Annotated[
        int | None, typer.Option(metavar="0|1", help="Whether .pts coordinates count from 0 or 1.")
    ] = None,
    image_size: Annotated[
        str | None, typer.Option(metavar="WIDTHxHEIGHT", help="The size of images that cannot be found.")
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The category, group or count of landmarks to read, of several."),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=ROLE",
            help="What a table's column is, by heading, number or range, such as track=object or 11-20=info. "
            f"It can be repeated. The roles are {', '.join(ROLES)}.",
        ),
    ] = None,
    sheet: Annotated[
        str | None, typer.Option(metavar="NAME", help="The sheet of a workbook to read.")
    ] = None,
    no_check_placement: Annotated[
        bool,
        typer.Option("--no-check-placement", help="Read points that do not seem to sit on their images."),
    ] = False,
) -> dict[str, Any]:
    if bad := [text for text in column or () if "=" not in text]:
        raise ValueError(f"--column must look like track=object, not {bad[0]}.")
    columns = dict(text.rsplit("=", 1) for text in column) if column else None
    size = None
    if image_size is not None:
        if not (sides := re.fullmatch(r"(?i)\s*(\d+)\s*[x,]\s*(\d+)\s*", image_size)):
            raise ValueError(f"--image-size must look like 640x480, not {image_size}.")
        size = int(sides[2]), int(sides[1])
    options: dict[str, Any] = {
        "images": image_folder,
        "y": y,
        "axes": axes,
        "exif": exif,
        "units": units,
        "scale": scale,
    }
    options |= {"base": base, "kind": kind, "columns": columns, "sheet": sheet}
    options["check_placement"] = False if no_check_placement else None
    return {name: value for name, value in {**options, "image_size": size}.items() if value is not None}


def reads_landmarks(command: Command) -> Command:
    """Add the options to `command`, whose parameter `reading` gets them as `read_landmarks`'s keywords.

    The command prints the labels' notes itself.
    """

    @wraps(command)
    def quietly(**arguments: Any) -> None:
        with warnings.catch_warnings(action="ignore", category=LabelWarning):
            command(**arguments)

    return with_options(quietly, "reading", _options)


def read_finished(source: Path, format: str | None, proposals: bool, reading: dict[str, Any]) -> "Labels":
    """The finished objects of a project, perhaps with its `proposals`, or else a file's labels."""
    from napari_aam.core.words import plural
    from napari_aam.formats.reading import read_landmarks
    from napari_aam.project.exchange import to_labels
    from napari_aam.project.location import has_project
    from napari_aam.project.records import FINISHED, Status
    from napari_aam.project.store import Project

    if not has_project(source):
        return read_landmarks(source, format, **reading)
    if reading or format:
        warn(f"With an option for reading, the annotation files in {source} are read, and not its project.")
        return read_landmarks(source, format, **reading)
    unfinished = {Status.PROPOSED, Status.IN_PROGRESS}
    with Project(source) as project:
        warn(*(note for note in project.notes if note not in project.reminders()))
        labels = to_labels(project, FINISHED | unfinished if proposals else FINISHED)
        if not proposals and (left := sum(len(project.having(status)) for status in unfinished)):
            warn(
                f"Left out {plural(left, 'proposal')} that nobody has accepted or finished. "
                "To include them, give --proposals."
            )
    return labels


def read_labels(path: Path, channel: int | None, reading: dict[str, Any], auditing: bool = False) -> "Labels":
    """The labels that `read_training_labels` gives, on one `channel` of the images or on all."""
    from napari_aam.images.reading import ImageFile
    from napari_aam.project.sources import read_training_labels

    found = read_training_labels(path, auditing, **reading)
    return replace(found, images=[ImageFile(image, channel) for image in found.images])
