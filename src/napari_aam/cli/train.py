"""napari-aam train LABELS -o MODEL"""

from pathlib import Path
from typing import Annotated

import typer


def command(
    labels: Annotated[Path, typer.Argument(help="An annotation file, or a folder of them.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write (.aam).")],
) -> None:
    """Train a model on labelled images."""
    from napari_aam.aam.training import train
    from napari_aam.cli.console import showing_progress
    from napari_aam.formats.reading import read_landmarks

    with showing_progress():
        found = read_landmarks(labels)
        model = train(found.images, found.shapes, scheme=found.scheme)
    model.save(output)
    typer.echo(model.summary())
