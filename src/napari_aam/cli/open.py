"""napari-aam [FOLDER]"""

from pathlib import Path
from typing import Annotated

import typer


def command(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="FOLDER", help="A folder of images, or an annotation file.", exists=True),
    ] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Open a scratch copy of the sample set.")] = False,
) -> None:
    """Open napari with the panels. This is the default command."""
    if demo and folder:
        raise ValueError("Give a folder or --demo, not both.")
    from napari_aam.gui.launch import launch

    launch(folder, demo=demo)
