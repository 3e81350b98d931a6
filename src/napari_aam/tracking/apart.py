"""Fits of one object among others, which never take the place of another."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from napari_aam.aam.model import Model
from napari_aam.aam.objects import expecting, find_objects
from napari_aam.aam.summary import FitSummary
from napari_aam.core.arrays import Array
from napari_aam.core.layout import same_objects
from napari_aam.core.progress import watching
from napari_aam.model.procrustes import object_size
from napari_aam.tracking.frames import FrameFitter, Frames

# Fits within this many object sizes of each other are of one object. Those of two that cross overlap too,
# but their landmarks do not coincide.
_SAME_FIT = 0.15
_TAKEN = "on another object"


class FrameSearch:
    """All the objects of a frame, in reading order. Each frame is searched once, however many are lost."""

    def __init__(self, model: Model, frames: Frames, options: dict[str, Any]) -> None:
        self._model, self._frames, self._options = expecting(model, True), frames, options
        self._found: dict[int, list[FitSummary]] = {}

    def __call__(self, frame: int, but: Sequence[Array] = ()) -> list[FitSummary]:
        """The objects that lie on none of the shapes `but`. A frame that cannot be read has none."""
        if frame not in self._found:
            try:
                with watching(None):
                    self._found[frame] = find_objects(self._model, self._frames[frame], **self._options)
            except (OSError, ValueError):
                self._found[frame] = []  # The fit of the frame reports the cause.
        found = self._found[frame]
        taken = map(np.any, same_objects(np.array([fit.shape for fit in found]), np.array(but)))
        return [fit for fit, is_taken in zip(found, taken, strict=True) if not is_taken]


class ObjectFitter(FrameFitter):
    """Fits one object, where `others(frame)` are the shapes of the rest.

    A fit that lands on one of them has failed. A search gives the free object that is nearest to where this
    one was last seen, or fails if there is no `search`.
    """

    def __init__(
        self,
        model: Model,
        frames: Frames,
        options: dict[str, Any],
        others: Callable[[int], Sequence[Array]],
        search: FrameSearch | None,
    ) -> None:
        super().__init__(model, frames, options)
        self._others, self._search = others, search
        self._last = FitSummary.confirmed(model.shape.mean)

    def __call__(self, frame: int, start: Array | None = None, quick: bool = False) -> FitSummary:
        if start is None:
            free = self._search(frame, self._others(frame)) if self._search else []
            return min(free, key=self._distance_from_last, default=_failed(self._last))
        result = super().__call__(frame, start, quick)
        if not result.error and coincide(result.shape, self._others(frame)).any():
            return _failed(result)
        if not result.failed:
            self._last = result
        return result

    def _distance_from_last(self, fit: FitSummary) -> float:
        return float(np.linalg.norm(fit.shape - self._last.shape, axis=1).mean())


def fitter_among(
    model: Model, frames: Frames, options: dict[str, Any], others: Callable[[int], Sequence[Array]] | None
) -> FrameFitter:
    """The fitter of an object that is alone, or else among the `others`."""
    if others is None:
        return FrameFitter(model, frames, options)
    return ObjectFitter(model, frames, options, others, FrameSearch(model, frames, options))


def coincide(shape: Array, others: Sequence[Array]) -> Array:
    """Which of `others` are the same fit as `shape`. They may lack landmarks."""
    distances = np.linalg.norm(np.reshape(others, (-1, *shape.shape)) - shape, axis=2)
    return np.nanmean(distances, axis=1) < _SAME_FIT * object_size(shape)


def _failed(fit: FitSummary) -> FitSummary:
    return fit.doubted(0.0, _TAKEN)._replace(likeness=0.0)
