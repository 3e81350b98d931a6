"""napari-aam train LABELS -o MODEL"""

from pathlib import Path
from typing import Annotated, Any

import typer

from napari_aam.aam.options import FEATURES, PRESETS, WARPS
from napari_aam.aam.parsing import parse_modes
from napari_aam.cli.console import Channel, check_writable, showing_progress, warn
from napari_aam.cli.reading import reads_landmarks

_MODES = "A count (10), a share of the variance (95%), or one for each level, coarsest first (3,10)."


@reads_landmarks
def command(
    labels: Annotated[
        Path,
        typer.Argument(
            metavar="LABELS", help="An annotation file, a folder of them, or a folder labelled in napari."
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write (.aam).")],
    preset: Annotated[str, typer.Option(metavar="|".join(PRESETS))] = "default",
    warp: Annotated[str | None, typer.Option(metavar="|".join(WARPS))] = None,
    features: Annotated[str | None, typer.Option(metavar="|".join(FEATURES))] = None,
    levels: Annotated[int | None, typer.Option(help="Each has twice the detail of the last.")] = None,
    size: Annotated[
        float | None, typer.Option(help="The object's size at the finest level, in pixels.")
    ] = None,
    shape_modes: Annotated[str | None, typer.Option(help=_MODES)] = None,
    appearance_modes: Annotated[str | None, typer.Option(help="As --shape-modes.")] = None,
    channel: Channel = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Train a model on labelled images. Options that are left out follow the preset and the data."""
    from napari_aam.aam.training import train
    from napari_aam.images.reading import ImageFile
    from napari_aam.project.sources import read_training_labels

    check_writable(output)
    if output.exists() and not (output.suffix == ".aam" and output.is_file()):
        raise ValueError(f"{output} exists and is not a model. Choose another name, such as model.aam.")
    shape, appearance = (
        parse_modes(shape_modes, "--shape-modes"),
        parse_modes(appearance_modes, "--appearance-modes"),
    )
    with showing_progress():
        found = read_training_labels(labels, **reading)
        for note in found.notes:
            warn(note)
        model = train(
            [ImageFile(image, channel) for image in found.images],
            found.shapes,
            scheme=found.scheme,
            preset=preset,
            warp=warp,
            features=features,
            levels=levels,
            size=size,
            shape_modes=shape,
            appearance_modes=appearance,
        )
    model.save(output)
    typer.echo(f"{model.summary()}\nSaved {output}")
