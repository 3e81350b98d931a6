"""napari-aam fit MODEL IMAGES... -o OUT"""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from napari_aam.cli.console import Channel, check_writable, showing_progress, tell, warn
from napari_aam.cli.reading import Reflect, reads_landmarks
from napari_aam.cli.train import Several
from napari_aam.fitting.fitters import FITTERS, PAPER

if TYPE_CHECKING:
    from napari_aam.aam.model import Model
    from napari_aam.batch.fitting import Batch
    from napari_aam.batch.inputs import Target
    from napari_aam.core.scheme import Scheme
    from napari_aam.images.reading import ImageFile
    from napari_aam.project.store import Project

_INTERRUPTED = 130


@reads_landmarks
def command(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model file (.aam).")],
    images: Annotated[
        list[Path] | None,
        typer.Argument(metavar="IMAGES", help="Images, stacks, videos, folders, or .txt lists of files."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="The file to write (.csv, .tps, ...), or a folder for .pts files."
        ),
    ] = None,
    project: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="Save the fits as proposals in this folder, to review in napari."
        ),
    ] = None,
    format: Annotated[
        str | None, typer.Option(help="The format, where the suffix does not settle it.")
    ] = None,
    boxes: Annotated[
        Path | None, typer.Option(help="A CSV of boxes to start from, with the columns image,x0,y0,x1,y1.")
    ] = None,
    starts: Annotated[Path | None, typer.Option(help="Annotations to start from.")] = None,
    track: Annotated[
        bool | None, typer.Option(help="Start each frame from its neighbour. The default for videos.")
    ] = None,
    several: Several = None,
    fitter: Annotated[str | None, typer.Option(help=f"One of: {', '.join(FITTERS)}.")] = None,
    iterations: Annotated[int | None, typer.Option(help="The most iterations at each level.")] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(help="End a level when a step is smaller than this; 0 runs every iteration."),
    ] = None,
    robust: Annotated[bool, typer.Option("--robust", help="Find and ignore what covers the object.")] = False,
    robust_paper: Annotated[
        bool,
        typer.Option(
            "--robust-paper", help="Run the chain of Storer et al. as published, on a combined model."
        ),
    ] = False,
    unit_steps: Annotated[
        bool,
        typer.Option("--unit-steps", help="Iterate a Gauss-Newton fitter as Tzimiropoulos and Pantic do."),
    ] = False,
    channel: Channel = None,
    workers: Annotated[int | None, typer.Option(min=1, help="How many cores to use, if not all.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Fit on this Dask cluster.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace landmark files that exist.")
    ] = False,
    reflect: Reflect = True,
    *,
    reading: dict[str, Any],
) -> None:
    """Place a model's landmarks on images.

    If it is stopped, the same command resumes it. The exit status is 1 if an image could not be fitted.
    """
    faults = {
        "Give either -o OUT or --project FOLDER.": bool(output) == bool(project),
        "Name the images to fit, or their folder.": not images and not project,
        "Give --boxes or --starts, not both.": boxes and starts,
        "Give --workers or --scheduler, not both: a cluster has its own workers.": workers and scheduler,
        "--format is that of -o OUT, and a project has none.": format and project,
        f"--{next(iter(reading), '').replace('_', '-')} says how to read --starts, which is not given.": (
            reading and not starts
        ),
    }
    for message in filter(faults.get, faults):
        raise ValueError(message)

    from napari_aam.aam.model import load_model
    from napari_aam.aam.objects import expecting
    from napari_aam.batch.chunks import ChunkFitter
    from napari_aam.batch.fitting import Batch
    from napari_aam.batch.inputs import images_to_fit
    from napari_aam.batch.output import prepare_output, write_output
    from napari_aam.core.words import plural

    options = {"fitter": fitter, "iterations": iterations, "tolerance": tolerance, "robust": robust}
    # Only added when chosen, since a job resumes only with the very options that began it.
    options |= {"robust": PAPER} if robust_paper else {}
    options |= {"unit_steps": True} if unit_steps else {}
    job = ChunkFitter(expecting(load_model(model), several), options)
    with showing_progress(), ExitStack() as closing:
        found, passed_over, notes = images_to_fit(images or (), channel)
        warn(*notes)
        if output:
            check_writable(output)
            targets = _targets(found, boxes, starts, reading, job.model.scheme)
            batch = Batch(
                job, model, targets, prepare_output(output, format, targets, overwrite), track, overwrite
            )
            _run(batch, workers, scheduler)
            warn(*write_output(batch, output, format, overwrite, reflect))
            ending = f", and wrote {output}"
        else:
            from napari_aam.batch.proposals import ProjectOutput
            from napari_aam.project.store import Project

            assert project
            opened = closing.enter_context(Project(project))
            if several is None:
                job = job._replace(model=expecting(job.model, opened.settings.several))
            proposals = ProjectOutput(opened, job.model, f"fit with {model.name}")
            warn(*(note for note in proposals.project.notes if note not in notes))
            wanted = _targets(proposals.images(found, channel), boxes, starts, reading, job.model.scheme)
            # Another job's results are safe in the project, so its journal can go.
            batch = Batch(job, model, proposals.take(wanted), proposals.journal, track, overwrite=True)
            batch.forget(proposals.lacks)
            _run(batch, workers, scheduler, proposals.save)
            _store_model(job.model, proposals.project)
            kept = len(wanted) - len(batch.targets)
            ending = f" as proposals in {project}" + f", and left {kept} as they were" * bool(kept)
    if passed_over:
        ending += f". Passed over {plural(passed_over, 'other file')}"
    _print_summary(
        batch, job.model, ending, "the same command" + " with --overwrite" * bool(output and not overwrite)
    )


def _targets(
    images: list["ImageFile"], boxes: Path | None, starts: Path | None, reading: dict, scheme: "Scheme"
) -> list["Target"]:
    """What to fit: each image with its box or starting shape, if `boxes` or `starts` gives one."""
    from napari_aam.batch.inputs import Target, boxed_targets, started_targets

    if boxes:
        targets = boxed_targets(images, boxes)
    elif starts:
        from napari_aam.formats.reading import read_landmarks

        labels = read_landmarks(starts, **reading)
        warn(*labels.notes)
        targets = started_targets(images, labels.to_scheme(scheme))
    else:
        return [Target(image) for image in images]
    searched = [target.image for target in targets if target.box is None and target.start is None]
    if searched and len(searched) == len(targets):
        raise ValueError(f"{boxes or starts} names none of these images, such as {searched[0]}.")
    if searched:
        warn(
            f"{boxes or starts} leaves out {len(searched)} images, such as {searched[0]}. They are searched."
        )
    return targets


def _run(batch: "Batch", workers: int | None, scheduler: str | None, save: Callable | None = None) -> None:
    total = len(batch.targets)
    if batch.fitted:
        tell(f"Resuming: {len(batch.fitted)} of {total} were fitted before.")
    try:
        for error in batch.run(workers, scheduler, save):
            warn(error)
    except (KeyboardInterrupt, OSError) as error:
        if batch.fitted:
            kept = f"{len(batch.fitted)} of {total} are kept in {batch.journal.path}"
            tell(f"Stopped. {kept}, and the same command resumes.")
        raise error if isinstance(error, OSError) else typer.Exit(_INTERRUPTED) from None
    if total and not batch.fitted:
        raise ValueError("No image could be fitted.")


def _store_model(model: "Model", project: "Project") -> None:
    """Store `model` in the project, so that the Label panel uses it while its proposals are reviewed."""
    from napari_aam.labelling.learning import cache_model
    from napari_aam.labelling.proposer import Proposer

    landmarks, ids = project.landmarks.merged(model.scheme)
    if landmarks == project.landmarks:
        cache_model(project, Proposer(model, tuple(ids)))


def _print_summary(batch: "Batch", model: "Model", ending: str, again: str) -> None:
    from napari_aam.core.words import NEEDS_MORE_LABELS, listing, plural

    fitted, images = batch.fitted, [target.image for target in batch.targets]
    worst_first = sorted(batch.expected, key=lambda pair: -pair[1].expected_corrections)
    if model.needs_more_labels:
        warn(NEEDS_MORE_LABELS)
    if failed := [str(image) for image, fit in worst_first if fit.failed]:
        warn(f"{plural(len(failed), 'fit')} probably failed: {listing(failed)}")
    if mirrored := [str(image) for image, fit in worst_first if fit.mirrored]:
        warn(f"Fitted as mirror images ({len(mirrored)}): {listing(mirrored)}")
    if (wrong := sum(1 - fit.score for _, fit in worst_first)) >= 1:
        warn(f"Expect about {wrong:.0f} of the fits to be on the wrong thing, turned or mirrored.")
    if empty := [str(images[row]) for row, fits in fitted.items() if not fits]:
        warn(f"No object was found in {len(empty)}: {listing(empty)}")
    if not model.several and (more := [str(images[row]) for row, fits in fitted.items() if fits[1:]]):
        warn(f"There is a second object in {len(more)}: {listing(more)}. To fit them all, give --several.")
    found = f" images, with {plural(len(worst_first), 'object')}" * model.several
    typer.echo(f"Fitted {len(fitted)} of {len(images)}{found}{ending}")
    if missed := [str(image) for row, image in enumerate(images) if row not in fitted]:
        warn(f"{len(missed)} could not be fitted: {listing(missed)}. To try just these, repeat {again}.")
        raise typer.Exit(1)
    batch.journal.discard()
