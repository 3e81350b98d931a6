"""napari-aam fit MODEL IMAGES... -o OUT"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_aam.aam.options import FITTERS
from napari_aam.cli.console import Channel, check_writable, showing_progress, warn

if TYPE_CHECKING:
    from napari_aam.batch.inputs import Target
    from napari_aam.core.scheme import Scheme


def command(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model file (.aam).")],
    images: Annotated[list[Path], typer.Argument(metavar="IMAGES", help="Image files, or folders of them.")],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", help="The file to write (.csv, .tps, ...), or a folder for .pts files."
        ),
    ],
    format: Annotated[
        str | None, typer.Option(help="The format, where the suffix does not settle it.")
    ] = None,
    boxes: Annotated[
        Path | None, typer.Option(help="A CSV of boxes to start from, with the columns image,x0,y0,x1,y1.")
    ] = None,
    starts: Annotated[Path | None, typer.Option(help="Annotations to start from.")] = None,
    fitter: Annotated[str | None, typer.Option(help=f"One of: {', '.join(FITTERS)}.")] = None,
    iterations: Annotated[int | None, typer.Option(help="The most iterations at each level.")] = None,
    tolerance: Annotated[float | None, typer.Option(help="The step that ends a level; 0 never does.")] = None,
    robust: Annotated[bool, typer.Option("--robust", help="Find and ignore what covers the object.")] = False,
    channel: Channel = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace landmark files that exist.")
    ] = False,
) -> None:
    """Place a model's landmarks on images. The exit status is 1 if an image could not be fitted."""
    from napari_aam.aam.storage import load_model
    from napari_aam.batch.fitting import fit_targets
    from napari_aam.formats.sheet import listing, plural
    from napari_aam.formats.writing import write_landmarks

    check_writable(output)
    trained = load_model(model)
    with showing_progress():
        targets = _targets(images, boxes, starts, trained.scheme)
        _check_output(output, format, targets, overwrite)
        options = {"fitter": fitter, "iterations": iterations, "tolerance": tolerance, "robust": robust}
        labels, failed, errors = fit_targets(trained, targets, channel, **options)
        for error in errors:
            warn(error)
        if not len(labels):
            raise ValueError("No image could be fitted.")
        for note in write_landmarks(labels, output, format, overwrite=overwrite):
            warn(note)
    if failed:
        names = listing([str(labels.images[row]) for row in failed])
        warn(f"{plural(len(failed), 'fit')} probably failed: {names}")
    typer.echo(f"Fitted {len(labels)} of {len(targets)}, and wrote {output}")
    if errors:
        raise typer.Exit(1)


def _targets(paths: list[Path], boxes: Path | None, starts: Path | None, scheme: "Scheme") -> list["Target"]:
    from napari_aam.batch.inputs import Target, boxed_targets, find_images, started_targets
    from napari_aam.formats.reading import read_landmarks

    if boxes and starts:
        raise ValueError("Give --boxes or --starts, not both.")
    images = find_images(paths)
    if boxes:
        targets = boxed_targets(images, boxes)
    elif starts:
        targets = started_targets(images, read_landmarks(starts).to_scheme(scheme))
    else:
        return [Target(image) for image in images]
    searched = [target.image for target in targets if target.box is None and target.start is None]
    if len(searched) == len(targets):
        raise ValueError(f"{boxes or starts} names none of these images, such as {searched[0]}.")
    if searched:
        warn(
            f"{boxes or starts} leaves out {len(searched)} images, such as {searched[0]}. They are searched."
        )
    return targets


def _check_output(output: Path, format: str | None, targets: list["Target"], overwrite: bool) -> None:
    """Refuse now what the writer would refuse after all the fitting."""
    from napari_aam.formats.table import format_for, format_named

    chosen = format_named(format, "write") if format else format_for(output)
    taken = [output]
    if output.is_dir():
        if not chosen.file_each:
            raise ValueError(f"{output} is a folder, and {chosen.title} is one file. Name the file.")
        stems = {Path(target.image).stem for target in targets}
        taken = [file for file in output.rglob(f"*{chosen.suffixes[0]}") if file.stem in stems]
    if not overwrite and taken and taken[0].exists():
        raise FileExistsError(f"This would replace {taken[0]}. Choose another name, or give --overwrite.")
