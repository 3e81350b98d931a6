"""Training on some rows of a set of labels, and fitting the others."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from napari_aam.aam.model import Model
from napari_aam.aam.train import train
from napari_aam.core.arrays import Array
from napari_aam.core.labels import Labels
from napari_aam.core.progress import as_one_step, watching, with_progress
from napari_aam.evaluation.detection import Detection, detect
from napari_aam.evaluation.folds import Fold, subject_numbers
from napari_aam.evaluation.identifiers import image_names
from napari_aam.evaluation.pixel_cache import PixelCache
from napari_aam.fitting.fitters import FITTERS


class FitResults(NamedTuple):
    """One fitter's `shapes` (objects, landmarks, 2), and its `scores` and `seconds` (objects,).

    All are NaN where nothing was fitted.
    """

    shapes: Array
    scores: Array
    seconds: Array

    @classmethod
    def empty(cls, objects: int, landmarks: int) -> Self:
        unknown = np.full(objects, np.nan)
        return cls(np.full((objects, landmarks, 2), np.nan), unknown, unknown.copy())

    def select(self, rows: Array) -> Self:
        return type(self)(*(part[rows] for part in self))


@dataclass(frozen=True, eq=False)
class Experiment:
    """`folds` of the rows of `labels`. Each trains a model with `options`, unless a `model` is given.

    Each row starts from its one of `boxes` (objects, 2, 2), or is searched for if that is NaN.
    With no `fitters`, the model's default is used.
    """

    labels: Labels
    folds: Sequence[Fold]
    boxes: Array
    fitters: Sequence[str]
    options: Mapping[str, Any]
    model: Model | None = None
    unit_steps: bool = False

    def run(
        self, cache: PixelCache, task: str = "Cross-validating", detections: list[Detection] | None = None
    ) -> dict[str, FitResults]:
        """Each fitter's fits of the rows that are tested. Only the first fitter's are scored.

        With a list for `detections`, each tested image is also searched for all its objects.
        """
        found: dict[str, FitResults] = {}
        for number, fold in enumerate(self.folds):
            with as_one_step(task, number, len(self.folds)) if len(self.folds) > 1 else nullcontext():
                model, columns = (self.model, slice(None)) if self.model else self._train(cache, fold.train)
                for rank, fitter in enumerate(self._fitters_of(model)):
                    fits = found.setdefault(fitter, FitResults.empty(*self.labels.shapes.shape[:2]))
                    self._fit(cache, model, fitter, fold.test, columns, fits, scored=not rank)
                if detections is not None:
                    detections += self._detect(cache, model, fold.test)
        return found

    def _detect(self, cache: PixelCache, model: Model, rows: Array) -> Iterator[Detection]:
        images, names = subject_numbers(self.labels, None)[rows], image_names(self.labels)
        for image in with_progress(np.unique(images), "Finding objects"):
            own = rows[images == image]
            truths = cache.reduced(self.labels.shapes[own])
            with watching(None):
                found = detect(model, cache.images(own)[0], names[own[0]], own, truths)
            yield found._replace(extras=cache.enlarged(found.extras))

    def _fitters_of(self, model: Model) -> list[str]:
        every = [fitter for fitter in model.fitters if not FITTERS[fitter].slow]
        named = (fitter for name in self.fitters for fitter in (every if name == "all" else [name]))
        return list(dict.fromkeys(named)) or every[:1]

    def _train(self, cache: PixelCache, rows: Array) -> tuple[Model, Any]:
        """A model of the landmarks that are labelled in `rows`, and those landmarks' indices."""
        shapes, scheme = cache.reduced(self.labels.shapes[rows]), self.labels.scheme
        columns = np.flatnonzero(~np.isnan(shapes[..., 0]).all(axis=0))
        scheme = scheme.select(columns.tolist())
        images, names = cache.images(rows), [cache.names[row] for row in rows]
        return train(images, shapes[:, columns], scheme=scheme, names=names, **self.options), columns

    def _fit(
        self,
        cache: PixelCache,
        model: Model,
        fitter: str,
        rows: Array,
        columns: Any,
        fits: FitResults,
        scored: bool,
    ) -> None:
        images = cache.images(rows)
        boxes = [None if np.isnan(box).any() else box for box in cache.reduced(self.boxes[rows])]
        # Warm up, so that the fitter's one-off preparation is not timed.
        model.fit(images[0], box=boxes[0], fitter=fitter, iterations=1)
        began = time.perf_counter()
        # A fit keeps its image in memory, so only its numbers are stored.
        fitted = model.fit_each(images, boxes=boxes, fitter=fitter, unit_steps=self.unit_steps)
        for row, fit in zip(rows, fitted, strict=True):
            if isinstance(fit, Exception):
                raise fit
            fits.seconds[row] = time.perf_counter() - began
            fits.shapes[row, columns] = cache.enlarged(fit.shape)
            if scored:
                fits.scores[row] = fit.score
            began = time.perf_counter()
        fits.seconds[rows] = fits.seconds[rows].mean()
