"""napari-aam evaluate LABELS [--model MODEL] [--report FILE]"""

from pathlib import Path
from typing import Annotated, Any

import typer

from napari_aam.cli.console import Channel, check_writable, showing_progress, warn
from napari_aam.cli.reading import LabelsPath, read_labels, reads_landmarks
from napari_aam.cli.train import trains_models


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


@reads_landmarks
@trains_models
def command(
    labels: LabelsPath,
    model: Annotated[Path | None, _option("FILE", "Test this model on the labels, and train none.")] = None,
    test: Annotated[Path | None, _option("LABELS", "Train on all the labels, and test on these.")] = None,
    report: Annotated[
        Path | None, _option("FILE", "Write plots, pictures and tables as one page (.html).")
    ] = None,
    tables: Annotated[Path | None, _option("FOLDER", "Write the tables as CSV files.")] = None,
    folds: Annotated[int, typer.Option(help="The number of folds to cross-validate over.")] = 5,
    group: Annotated[
        str | None,
        _option("BY", "Keep each subject in one fold: by id, group, another column, folder, file or prefix."),
    ] = None,
    unit: Annotated[
        str | None, _option("size|pixels|physical|me17", "The unit of errors. [default: size]")
    ] = None,
    between: Annotated[
        tuple[str, str] | None, _option("A B", "Divide errors by the distance between two named landmarks.")
    ] = None,
    limit: Annotated[float | None, _option("ERROR", "The error beyond which a fit has failed.")] = None,
    fitter: Annotated[
        list[str] | None, _option("NAME", "The fitter to test. Repeat it to compare several, or give 'all'.")
    ] = None,
    start: Annotated[str, _option("search|box", "Find the object, or start from its true box.")] = "search",
    boxes: Annotated[
        Path | None, _option("FILE", "Start from the boxes in this CSV, with the columns image,x0,y0,x1,y1.")
    ] = None,
    unit_steps: Annotated[
        bool,
        typer.Option("--unit-steps", help="Iterate a Gauss-Newton fitter as Tzimiropoulos and Pantic do."),
    ] = False,
    learning_curve: Annotated[
        bool, typer.Option("--learning-curve", help="Find out whether more labels would help.")
    ] = False,
    repeat: Annotated[
        list[Path] | None,
        _option("LABELS", "Another person's labels of the same images. It may be repeated."),
    ] = None,
    channel: Channel = None,
    *,
    training: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Measure a model's errors on images that it has not seen, and list the labels that look wrong.

    With neither --model nor --test, this cross-validates.
    """
    import napari_aam as aam
    from napari_aam.evaluation.metric import make_metric
    from napari_aam.evaluation.report import check_page_name

    if unit and between:
        raise ValueError("Give --unit or --between, not both.")
    if model and learning_curve:
        raise ValueError("A learning curve needs training, so it cannot go with --model.")
    if report:
        check_page_name(report)
        check_writable(report)
    if tables:
        check_writable(tables)
        if tables.is_file():
            raise ValueError(f"--tables names a folder, and {tables} is a file.")
    error_unit = between or unit or "size"
    with showing_progress():
        given = aam.load_model(model) if model else None
        found, held_out = (
            read_labels(labels, channel, reading, auditing=True),
            read_labels(test, channel, reading, auditing=True) if test else None,
        )
        # A unit that cannot be measured is refused before the work.
        make_metric((held_out or found).to_scheme(given.scheme if given else found.scheme), error_unit, limit)
        repeats = aam.read_repeats(test or labels)
        repeats |= {
            str(path): read_labels(path, channel, reading).to_scheme(found.scheme) for path in repeat or ()
        }
        options = {"folds": folds, "group": group, "fitters": fitter or (), "start": start, **training}
        evaluation = aam.evaluate(found, given, test=held_out, boxes=boxes, unit_steps=unit_steps, **options)
        curve = aam.learning_curve(evaluation) if learning_curve else None
        summary = aam.Report(evaluation, error_unit, limit, curve, repeats)
        text = str(summary)
    warn(*summary.notes)
    typer.echo(text)
    if report:
        summary.save(report)
        typer.echo(f"\nSaved {report}")
    if tables:
        typer.echo(f"Saved {len(summary.save_tables(tables))} tables in {tables}")
