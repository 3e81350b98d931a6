"""The options of every command that reads an annotation file."""

import inspect
import re
import warnings
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from napari_aam.formats.options import CHOICES, LabelWarning

_OPTIONS: dict[str, tuple[type, str, str]] = {
    "images": (Path, "FOLDER", "Where the images are, if not near the file."),
    "y": (str, "|".join(CHOICES["y"]), "Whether y counts down from the top or up from the bottom."),
    "axes": (str, "|".join(CHOICES["axes"]), "Which axis comes first."),
    "exif": (
        str,
        "|".join(CHOICES["exif"]),
        "Whether photographs were labelled as their EXIF tag turns them.",
    ),
    "units": (str, "|".join(CHOICES["units"]), "Whether the numbers are pixels or lengths."),
    "scale": (float, "LENGTH", "The length of a pixel, where the file and the image state none."),
    "base": (int, "0|1", "What .pts files count from."),
    "image_size": (str, "WIDTHxHEIGHT", "The size of images that are not at hand."),
    "kind": (str, "NAME", "Which category, group or count of landmarks, where there are several."),
}


def reads_landmarks(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options to `command`, whose parameter `reading` gets them as `read_landmarks`'s keywords.

    The command prints the labels' notes itself.
    """

    @wraps(command)
    def run(**arguments: Any) -> None:
        reading = {name: value for name in _OPTIONS if (value := arguments.pop(f"read_{name}")) is not None}
        if "image_size" in reading:
            if not (sides := re.fullmatch(r"(?i)\s*(\d+)\s*[x,]\s*(\d+)\s*", reading["image_size"])):
                raise ValueError(f"--image-size is like 640x480, not {reading['image_size']}.")
            reading["image_size"] = int(sides[2]), int(sides[1])
        with warnings.catch_warnings(action="ignore", category=LabelWarning):
            command(**arguments, reading=reading)

    parameters = [one for one in inspect.signature(command).parameters.values() if one.name != "reading"]
    for name, (kind, metavar, text) in _OPTIONS.items():
        option = typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=text)
        annotation: Any = Annotated[kind | None, option]
        parameters.append(
            inspect.Parameter(
                f"read_{name}", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )
        )
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
