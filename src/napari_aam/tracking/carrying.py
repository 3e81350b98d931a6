"""Tracking with a fitter that is quicker than its score, by judging only the frames that need it."""

from typing import NamedTuple

from napari_aam.aam.fit import Fit
from napari_aam.aam.model import Model
from napari_aam.aam.summary import FitSummary
from napari_aam.core.arrays import Array
from napari_aam.core.threads import one_blas_thread
from napari_aam.fitting.fitters import FITTERS
from napari_aam.fitting.hints import Hints
from napari_aam.fitting.pipeline import begin_fit, judge_afterwards
from napari_aam.fitting.posterior import Posterior
from napari_aam.fitting.state import FitState
from napari_aam.images.pyramid import Pyramid, open_image
from napari_aam.images.reading import ImageSource
from napari_aam.model.procrustes import as_complex, fit_similarity, object_size

# A verdict holds for up to this many further frames, while their match keeps this share of the judged
# frame's. Looser limits save time, and notice a poor fit later.
_MOST_CARRIED, _KEPT_MATCH = 9, 0.88
_SAME_OBJECT = 0.2  # A shape that moves farther in a frame, in object sizes, may be on another object.


class _Carried(NamedTuple):
    """A `frame`'s `summary`, with the verdict of `age` frames earlier, where the fit had `match`."""

    frame: int
    summary: FitSummary
    match: float
    age: int = 0


class VerdictCarrier:
    """Fits frames in turn. One that matches as well as the last judged one takes over its verdict."""

    def __init__(self, model: Model, fitter: str) -> None:
        self._model, self._fitter, self._advance = model, fitter, FITTERS[fitter].load()
        self._last: _Carried | None = None

    @one_blas_thread()
    def fit(self, frame: int, source: ImageSource, start: Array) -> FitSummary:
        """Fit the image `source`, which is that `frame`, from a `start` that is nearly right."""
        image, last, self._last = open_image(source), self._last, None
        if last and abs(frame - last.frame) == 1 and last.age < _MOST_CARRIED:
            state = self._advanced(FitState(image, start, last.summary.mirrored))
            summary = last.summary._replace(shape=state.shape)
            moved = abs(as_complex(state.shape - last.summary.shape)).sum() / len(start)
            near = moved < _SAME_OBJECT * object_size(state.shape)
            if near and self._match(image, summary) >= _KEPT_MATCH * last.match:
                self._last = _Carried(frame, summary, last.match, last.age + 1)
                return summary
        # This is `Model.fit` and its score, without opening the image twice more.
        model, hints = self._model, Hints.checked(self._model.scheme, None, start, None)
        state = self._advanced(begin_fit(model, image, hints, search_box=False))
        judged = judge_afterwards(model, image, state.shape, Posterior(state.shape, state.mirrored))
        fit = Fit(state.shape, state.mirrored, self._fitter, "", model, source, (), known_confidence=judged)
        summary = FitSummary.of(fit, len(start))
        if not summary.failed:
            self._last = _Carried(frame, summary, self._match(image, summary))
        return summary

    def _advanced(self, state: FitState) -> FitState:
        self._advance(self._model, [state], FITTERS[self._fitter].iterations, 0.0)
        return state

    def _match(self, image: Pyramid, summary: FitSummary) -> float:
        """At the second scale: anything matches the first, and the finer ones vary with the fit's scatter."""
        detector = self._model.detector
        pose = fit_similarity(detector.shape.mean, summary.shape, summary.mirrored)
        return detector.scales[1].match(image, pose, pose.inverse(summary.shape))
