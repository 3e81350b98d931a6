"""Fitting many images and keeping a summary of each. Batches, projects and stacks all do it here."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from threading import Event
from typing import Any, TypeVar

import numpy as np
from numba import config

from napari_aam.aam.fit import Fit
from napari_aam.aam.model import Model
from napari_aam.aam.objects import find_objects
from napari_aam.aam.summary import FitSummary
from napari_aam.core.lazy_list import LazyList
from napari_aam.core.progress import Cancelled, as_one_step, report, watching
from napari_aam.fitting.fitters import FITTERS
from napari_aam.images.pyramid import opened_once
from napari_aam.images.reading import ImageSource

Result = TypeVar("Result")
Objects = list[FitSummary]  # Those of one image. One that cannot be fitted has a single one, with the error.

_HINTS = ("box", "start", "pins")
_SECONDS_BETWEEN_REPORTS = 0.2
THREADS = min(config.NUMBA_DEFAULT_NUM_THREADS, 4)  # type: ignore[attr-defined]  # Each holds a whole image.
_SLOW_SECONDS = 1.5
_MOST_QUEUED = 32  # Enough that one slow image does not leave the other threads idle.


def fit_summaries(
    model: Model, images: Sequence[ImageSource], hints: Sequence[Mapping[str, Any]], **options: Any
) -> list[FitSummary]:
    """Fit each image from its `hints`, which may have a "box", a "start" and "pins".

    Images are read as they are needed, and not kept. One that fails has an `error`, and stops no other.
    """
    return [FitSummary.of(fit, len(model.scheme)) for fit in _fit_each(model, images, hints, options)]


def fit_objects(
    model: Model, images: Sequence[ImageSource], hints: Sequence[Mapping[str, Any]], **options: Any
) -> list[Objects]:
    """As `fit_summaries`, with all the objects of each image that has no hint.

    A model that expects one object gives its fit, and after it any convincing second object. The
    cascade does not look for that, which would take as long again.
    """
    searched = [all(hint.get(kind) is None for kind in _HINTS) for hint in hints]
    rows = [row for row in range(len(images)) if not (searched[row] and model.several)]
    fits = _fit_each(model, LazyList(images.__getitem__, rows), [hints[row] for row in rows], options)
    hurried = FITTERS[options.get("fitter") or model.fitters[0]].hurried
    results: list[Objects] = [[] for _ in hints]
    for row, fit in zip(rows, fits, strict=True):
        results[row].append(first := FitSummary.of(fit, len(model.scheme)))
        if searched[row] and isinstance(fit, Fit) and not (hurried or first.failed):
            with as_one_step("Fitting", row, len(images)), suppress(ValueError, OSError):
                # The fit's own image is still decoded.
                results[row] += find_objects(model, fit.image, [first.shape], **options)
    for row in np.flatnonzero(searched).tolist() if model.several else ():
        try:
            with as_one_step("Finding objects", row, len(images)):
                results[row] = find_objects(model, images[row], **options)
        except (ValueError, OSError) as error:
            results[row] = [FitSummary.of(error, len(model.scheme))]
    return results


def _fit_each(
    model: Model,
    images: Sequence[ImageSource],
    hints: Sequence[Mapping[str, Any]],
    options: Mapping[str, Any],
) -> Iterable[Fit | OSError | ValueError]:
    boxes, starts, pins = ([hint.get(kind) for hint in hints] for kind in _HINTS)
    # A score that is computed when asked for would otherwise decode the file again.
    return model.fit_each(LazyList(opened_once, images), boxes=boxes, starts=starts, pins=pins, **options)


def error_of(objects: Objects) -> str:
    return next((fit.error for fit in objects if fit.error), "")


def on_threads(jobs: Iterable[Callable[[], Result]], task: str, total: int) -> Generator[Result, None, None]:
    """Yield the result of each of `total` jobs in order, running several at a time.

    Unlike in `on_cores`, jobs are made as they are needed, and one that reports progress can be stopped.
    The progress shown is the count of jobs, with that of a slow one in brackets. A lone job shows its own.
    """
    pool, stopped = ThreadPoolExecutor(THREADS), Event()
    queued: deque[Future[Result]] = deque()
    latest: dict[int, tuple[str, int, int]] = {}  # The last report of each running job.
    done = 0

    def run(number: int, job: Callable[[], Result]) -> Result:
        def watch(step: str, steps_done: int, steps: int) -> None:
            if stopped.is_set():
                raise Cancelled
            latest[number] = step, steps_done, steps

        try:
            with watching(watch):
                return job()
        finally:
            latest.pop(number, None)

    def next_result() -> Result:
        nonlocal done
        report(task, done, total)
        began = time.monotonic()
        while not wait([queued[0]], _SECONDS_BETWEEN_REPORTS).done:
            own, seconds = latest.get(done), time.monotonic() - began
            if own and total == 1:
                report(*own)
            elif own and seconds >= _SLOW_SECONDS:
                count = f", {own[1]} of {own[2]}" if own[2] else ""
                report(f"{task} ({seconds:.0f} s on one image: {own[0].lower()}{count})", done, total)
            else:
                report(task, done, total)
        done += 1
        return queued.popleft().result()

    try:
        for number, job in enumerate(jobs):
            queued.append(pool.submit(run, number, job))
            if len(queued) > _MOST_QUEUED:
                yield next_result()
        while queued:
            yield next_result()
        report(task, done, total)
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
