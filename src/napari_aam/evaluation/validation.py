"""Measuring a model's errors on labelled images that it has not seen."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from napari_aam.aam.model import Model
from napari_aam.aam.objects import expecting
from napari_aam.core.arrays import Array, box_around
from napari_aam.core.files import PathLike
from napari_aam.core.labels import Labels, joined
from napari_aam.core.words import check_choice, listing, plural
from napari_aam.evaluation.detection import Detection
from napari_aam.evaluation.experiment import Experiment
from napari_aam.evaluation.folds import Fold, leakage_notes, make_folds, subject_numbers
from napari_aam.evaluation.identifiers import are_files, identities
from napari_aam.evaluation.pixel_cache import PixelCache
from napari_aam.evaluation.result import Evaluation
from napari_aam.fitting.fitters import FITTERS
from napari_aam.formats.boxes import read_boxes
from napari_aam.images.reading import ImageFile
from napari_aam.project.exchange import placed_by_model
from napari_aam.project.sources import only_confirmed, read_training_labels
from napari_aam.training.presets import DEFAULT_PRESET

_STARTS = {"search": "the model searches the image", "box": "the box around the true points"}
_SEEN_NOTE = "If the model was trained on any of these images, its errors here are lower than on new ones."
_NOTABLE_SHARE = 0.05  # Of the labelled points. Fewer from a model hardly change the errors.


def evaluate(
    labels: Labels | PathLike,
    model: Model | None = None,
    *,
    test: Labels | PathLike | None = None,
    folds: int = 5,
    group: str | None = None,
    fitters: Sequence[str] = (),
    start: str = "search",
    boxes: PathLike | None = None,
    unit_steps: bool = False,
    **training: Any,
) -> Evaluation:
    """Measure a model's errors on labelled images that it has not seen.

    By default this cross-validates on `labels`. With `test`, it trains on `labels` and fits the `test`
    images. With `model`, it trains nothing and fits `labels`. Only confirmed labels are used, and images that
    cannot be read are left out with a note.

    Parameters
    ----------
    labels : Labels or path-like
        The labels, or an annotation file, a folder of them, or a folder that was labelled in napari.
    model : Model, optional
        The model to test.
    test : Labels or path-like, optional
        A held-out set. Images and subjects that are in both sets are left out of training.
    folds : int, default 5
        The number of folds to cross-validate over. The same labels always give the same folds.
    group : str, optional
        Keeps each subject wholly in training or in testing. It names a column such as "id" or "group", or
        else the image's "folder", its "file", or the "prefix" of its name.
    fitters : str or sequence of str, optional
        The fitters to compare, or "all". By default, the model's own.
    start : {"search", "box"}, default "search"
        Whether a fit searches the image, or starts from the box around the true points.
    boxes : path-like, optional
        A CSV of boxes to start from, such as a detector's, with the columns image, x0, y0, x1 and y1. An
        object takes the nearest box of its image. `start` applies to images that have none.
    unit_steps : bool, default False
        As in `Model.fit`.
    **training
        Options for `train`, such as `preset`.

    Returns
    -------
    Evaluation
        The fits, from which `audit`, `learning_curve` and `Report` work.

    Raises
    ------
    ValueError
        If an option is invalid; if `model` comes with `test`, `group` or training options; or if there are
        too few images or subjects to train on one and test on another.

    Examples
    --------
    >>> labels = aam.read_landmarks("wings/train").select(range(6))
    >>> evaluation = aam.evaluate(labels, folds=2, preset="fast")
    >>> evaluation.errors().shape
    (6,)
    """
    check_choice("start", start, tuple(_STARTS))
    fitters = [fitters] if isinstance(fitters, str) else list(fitters)
    for fitter in fitters:
        check_choice("fitter", fitter, (*(model.fitters if model else FITTERS), "all"))
    if not isinstance(folds, Integral) or folds < 2:
        raise ValueError(f"folds is {folds}, but must be a whole number from 2 up.")
    training = {name: value for name, value in training.items() if value not in (None, DEFAULT_PRESET)}
    several = training.get("several")
    if model:
        model = expecting(model, training.pop("several", None))
    if model and (test is not None or group or training):
        raise ValueError(
            "A model that is given is only tested: leave out the test set, group and training options."
        )
    labels = _usable(labels)
    if model:
        labels = labels.to_scheme(model.scheme)
    train_count = len(labels)
    if test is not None:
        labels = joined([labels, _on_channel_of(labels, _usable(test).to_scheme(labels.scheme))])
    subjects, cache = subject_numbers(labels, group), PixelCache(labels, not model, training.get("size"))
    notes = [*labels.notes, *_left_out("", cache.unusable), *_left_out(" of training", cache.untrainable)]
    rows = np.setdiff1d(np.arange(len(labels)), list(cache.unusable))
    if model:
        plan, remarks = [Fold(rows[:0], rows)], [_SEEN_NOTE]
        method = f"a model of {model.image_count} images"
    elif test is not None:
        plan, method, remarks = _held_out(
            cache, subjects, rows[rows < train_count], rows[rows >= train_count]
        )
    else:
        plan = [Fold(rows[trained], rows[held]) for trained, held in make_folds(subjects[rows], int(folds))]
        method, remarks = f"{len(plan)}-fold cross-validation", [] if group else leakage_notes(labels)
    plan = [Fold(np.setdiff1d(trained, list(cache.untrainable)), held) for trained, held in plan]
    if not plan or not all(len(held) and (model or len(trained)) for trained, held in plan):
        what = f"values of {group}" if group else "labelled images"
        raise ValueError(
            " ".join([f"There are too few {what}: one is needed to train on and one to test.", *notes])
        )
    shares_image = _shares_image(labels)
    if several is None:
        several = shares_image.any() or bool(model and model.several)
    tested = np.sort(np.concatenate([fold.test for fold in plan]))
    # Where images hold several objects, even a lone label may have a neighbour that nobody labelled.
    starts, start_notes = _start_boxes(labels, tested, shares_image | bool(several), start, boxes)
    experiment = Experiment(labels, plan, starts, fitters, training, model, unit_steps)
    detections: list[Detection] = []
    results = experiment.run(cache, detections=detections if several and start == "search" else None)
    fits = {fitter: found.select(tested) for fitter, found in results.items()}
    settings = {"Method": method + (f", grouped by {group}" if group else ""), "Start": _STARTS[start]}
    if boxes:
        settings["Start"] = f"the boxes in {Path(boxes).name}"
    if unit_steps:
        settings["Iteration"] = "unit steps, as in the paper"
    if cache.factor > 1:
        settings["Read at"] = (
            f"1/{cache.factor} size, to fit in memory; errors are in the whole images' pixels"
        )
    return Evaluation(
        experiment,
        tested,
        cache.sizes[tested],
        fits,
        settings | _training_settings(experiment),
        (*notes, *remarks, *start_notes, *_model_points_note(labels.select(tested))),
        tuple(sorted(detections, key=lambda one: -one.missed - one.extra)),
    )


def _usable(labels: Labels | PathLike) -> Labels:
    """The labels that a person has confirmed and whose images were found."""
    if isinstance(labels, Labels):
        return only_confirmed(labels, "The set")
    return read_training_labels(labels, auditing=True)


def _start_boxes(
    labels: Labels, tested: Array, among_others: Array, start: str, table: PathLike | None
) -> tuple[Array, list[str]]:
    """The box (objects, 2, 2) that each object starts from, or NaN for a search, and notes on that."""
    true = np.array([box_around(shape) for shape in labels.shapes])
    boxes = np.where((among_others | (start == "box"))[:, None, None], true, np.nan)
    unboxed, notes = np.isin(np.arange(len(labels)), tested), []
    if table:
        if not are_files(labels):
            raise ValueError("A table of boxes names image files, and these images are arrays.")
        for row, given in zip(tested, read_boxes(Path(table), labels.select(tested).images), strict=True):
            if given:
                boxes[row] = given[abs(np.sort(given, axis=1) - true[row]).sum(axis=(1, 2)).argmin()]
                unboxed[row] = False
        if unboxed[tested].all():
            raise ValueError(f"{table} names none of the tested images, such as {labels.images[tested[0]]}.")
        if unboxed.any():
            lacking = plural(int(unboxed.sum()), "object")
            notes.append(f"{Path(table).name} has no box for {lacking}. Start there: {_STARTS[start]}.")
    if start == "search" and (count := int((among_others & unboxed).sum())):
        notes.append(f"Images hold several objects, so the true box is the start for {count} of them.")
    return boxes, notes


def _model_points_note(labels: Labels) -> list[str]:
    share = placed_by_model(labels).sum() / np.isfinite(labels.shapes[..., 0]).sum()
    note = (
        f"{share:.0%} of the labelled points are a model's, accepted unchanged. The errors are therefore "
        "lower than against a person's own clicks. To measure those, label some images again, blind."
    )
    return [note] if share >= _NOTABLE_SHARE else []


def _on_channel_of(labels: Labels, test: Labels) -> Labels:
    """A model of one channel is tested on that channel, unless the `test` images name their own."""
    chosen, tested = (
        {image.channel if isinstance(image, ImageFile) else None for image in part.images}
        for part in (labels, test)
    )
    if len(chosen) != 1 or None in chosen or tested != {None} or not are_files(test):
        return test
    [channel] = chosen
    return replace(test, images=[ImageFile(image, channel) for image in test.images])


def _held_out(
    cache: PixelCache, subjects: Array, trained: Array, held_out: Array
) -> tuple[list[Fold], str, list[str]]:
    """The one fold of a held-out evaluation, the method's name, and notes on overlap between the sets."""
    shared = np.isin(subjects[trained], subjects[held_out])
    if len(trained) and shared.all():
        raise ValueError(
            "Every labelled image, or its subject, is in the held-out set too. Choose other images."
        )
    names = [cache.names[row] for row in trained[shared]]
    notes = [f"Left out of training, as the held-out set has the same image or subject: {listing(names, 3)}."]
    return [Fold(trained[~shared], held_out)], "a held-out set", notes if names else []


def _shares_image(labels: Labels) -> Array:
    """Which objects are not alone in their image, so that a search might find another."""
    counts = Counter(images := identities(labels))
    return np.array([counts[image] > 1 for image in images])


def _left_out(of: str, reasons: dict[int, str]) -> list[str]:
    return [f"Left out{of} ({len(reasons)}): {listing(list(reasons.values()), 2)}"] if reasons else []


def _training_settings(experiment: Experiment) -> dict[str, str]:
    if experiment.model:
        return {"Model": experiment.model.summary().replace("\n", "; ")}
    counts = sorted(len(fold.train) for fold in experiment.folds)
    options = {"preset": DEFAULT_PRESET, **experiment.options}
    return {
        "Trained on": " to ".join(map(str, dict.fromkeys([counts[0], counts[-1]]))) + " objects",
        **{name.replace("_", " ").capitalize(): str(value) for name, value in options.items()},
    }
