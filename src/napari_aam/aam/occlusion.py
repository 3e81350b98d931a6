"""Fitting through occlusion (section 3.2 of Storer et al.): align roughly, reconstruct, and fit."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from napari_aam.aam.cleaner import Finding, box_around
from napari_aam.aam.confidence import Confidence
from napari_aam.aam.hints import shape_in_box
from napari_aam.aam.repair import Repaired, exposed_without
from napari_aam.aam.result import Fit
from napari_aam.aam.veil import Occlusion, VeiledExperts
from napari_aam.core.arrays import Array
from napari_aam.core.progress import report
from napari_aam.fitting.consensus import Belief, agree
from napari_aam.fitting.poses import PosePrior
from napari_aam.fitting.search import search
from napari_aam.fitting.track import Track
from napari_aam.model.experts import Experts
from napari_aam.model.procrustes import fit_similarity, object_size
from napari_aam.model.shape import POSE

if TYPE_CHECKING:
    from napari_aam.aam.trained import Model

_TRIAL_PIXELS, _FINAL_PIXELS = 256, 1200  # Across the repaired part of the image.
_TRIAL_SCALES = 4
_COARSE_SCALES = 2  # Their patches are mostly paint, so they have no say in the end.
# A trial's score is its visible match as a share of the usual one, less these times the surprise of its
# pose and the deviations of its shape.
_SURPRISE, _DEVIATIONS = 0.1, 0.06
_ELSEWHERE = 1.5  # The surprise of an object that is not where the training images have theirs.
_CONVINCING = 0.72  # As a share of the usual match.
_RIVALS = 2
_ERASED_MATCH = 0.4  # What a search can expect of a partly erased object, as a share of the usual match.
# A hidden landmark's added error: in usual errors, and for each pixel to the nearest visible one.
_HIDDEN_ERROR, _ERROR_BY_DEPTH = 1.2, 0.05
_GUESSED = 0.74  # The best score of a fit with hidden landmarks, which is short of "good".


class Trial(NamedTuple):
    """Where the experts went from one start, with what seemed to cover the object there painted over."""

    score: float
    match: float
    belief: Belief
    found: Finding
    occlusion: Occlusion


def fit_through_occlusion(
    model: "Model", track: Track, box: Any, run: Callable[["Model", Track], Fit]
) -> Fit:
    """Fit a `track` that has just begun, perhaps from a `box`. `run` is the fitter that was asked for."""
    if len(model.thumbnails.pixels) < 2:  # Whatever differs from a single example would seem to cover it.
        return run(model, track)
    trials = _Trials(model, track, None if box is None else np.sort(np.asarray(box, float), axis=0))
    first = best = trials.starting_at(track.shape, track.mirrored)
    if first.match < _CONVINCING and (track.candidates or box is not None):
        best = trials.best_beside(first)
    belief, mirrored = best.belief, best.belief.mirrored
    image, cleaner = exposed_without(track.image, best.occlusion), model.thumbnails.cleaner
    colour = model.levels[-1].features == "colour"
    repaired = Repaired(image, cleaner.find(image, belief.shape, mirrored), _FINAL_PIXELS, colour)
    if not repaired.occlusion.covered.any() and best is first:
        return replace(run(model, track), occlusion=repaired.occlusion)
    coarse = min(_COARSE_SCALES, len(model.guide.scales) - 2)
    begun = Belief(belief.shape, mirrored, matches=belief.matches[:coarse], path=belief.path)
    belief = _agree_around(model, model.guide.scales[coarse:], repaired, begun, track.pins)
    repaired = Repaired(image, cleaner.find(image, belief.shape, mirrored), _FINAL_PIXELS, colour)
    fit = run(model, Track(repaired, belief.shape, mirrored, track.pins, belief, track.candidates))
    return replace(
        fit, judged=_judge(fit, belief, repaired.occlusion, track.pins), occlusion=repaired.occlusion
    )


class _Trials:
    """Rough alignments of one image. An occluder misleads the search, so its choice is only the first."""

    def __init__(self, model: "Model", track: Track, box: Array | None) -> None:
        self._model, self._track = model, track
        self._box = model.thumbnails.place * track.image.shape if box is None else box
        self._in_box = PosePrior(model.guide, track.image.shape, self._box)
        self._anywhere = PosePrior(model.guide, track.image.shape, None) if box is None else None

    def starting_at(self, shape: Array, mirrored: bool) -> Trial:
        report("Looking for occlusions")
        model, image = self._model, self._track.image
        found = model.thumbnails.cleaner.find(image, shape, mirrored)
        repaired, scales = Repaired(image, found, _TRIAL_PIXELS), model.guide.scales[:_TRIAL_SCALES]
        belief = _agree_around(
            model, scales, repaired, Belief(shape, mirrored, path=(shape,)), self._track.pins
        )
        matches = (np.array(belief.matches) * ~repaired.occlusion.covers(belief.shape)).mean(axis=1)
        # Almost anything matches at the coarsest scale.
        match = np.average(
            matches / model.calibration.matches[: len(scales)], weights=np.arange(len(scales)) ** 2
        )
        return Trial(match - self._penalty(belief), match, belief, found, repaired.occlusion)

    def best_beside(self, first: Trial) -> Trial:
        """Try the search's runners-up, the mean shape in the box, and a search with the occluder erased."""
        boxed = self.starting_at(shape_in_box(self._model.guide.shape.mean, self._box), False)
        trials = [first, boxed, *self._searched(boxed.found, self._box)]
        trials += [
            self.starting_at(rival.shape, rival.mirrored) for rival in self._track.candidates[1:_RIVALS]
        ]
        best = max(trials, key=lambda trial: trial.score)
        if self._anywhere and best is not boxed:
            trials += self._searched(best.found, box_around(best.belief.shape))
        return max(trials, key=lambda trial: trial.score)

    def _searched(self, found: Finding, box: Array) -> list[Trial]:
        # Too little is left of the coarsest template, so this search begins with the next.
        guide = replace(self._model.guide, scales=self._model.guide.scales[1:3])
        erased = Repaired(self._track.image, found, _TRIAL_PIXELS, blank=True)
        usual = _ERASED_MATCH * self._model.calibration.matches[1:3]
        _, candidates = search(guide, erased, usual, box, self._track.pins)
        return [self.starting_at(rival.shape, rival.mirrored) for rival in candidates[:_RIVALS]]

    def _penalty(self, belief: Belief) -> float:
        shapes = self._model.guide.shape
        pose = fit_similarity(shapes.mean, belief.shape, belief.mirrored)
        surprise = self._in_box.surprise(pose, belief.shape)
        if self._anywhere:
            surprise = min(surprise, self._anywhere.surprise(pose, belief.shape) + _ELSEWHERE)
        deviations = shapes.project(pose.inverse(belief.shape))[POSE:] / np.sqrt(shapes.variances)
        return _SURPRISE * surprise + _DEVIATIONS * float(np.linalg.norm(deviations))


def _agree_around(
    model: "Model", scales: Sequence[Experts], image: Repaired, belief: Belief, pins: Array | None
) -> Belief:
    veiled: list[Any] = [VeiledExperts(experts, image.occlusion) for experts in scales]
    return agree(model.guide.shape, veiled, image, belief, pins)


def _judge(fit: Fit, belief: Belief, occlusion: Occlusion, pins: Array | None) -> Confidence:
    """The paint always matches, so only what is visible is scored. Doubt grows with the way from that."""
    calibration, seen = fit.model.calibration, ~occlusion.covers(fit.shape)
    size = fit_similarity(fit.model.guide.shape.mean, fit.shape, fit.mirrored).scale
    matches = tuple(match * seen / np.sqrt(max(seen.mean(), 0.25)) for match in belief.matches)
    whole = belief._replace(matches=matches)
    visible = whole._replace(covariances=belief.covariances * seen[:, None, None])
    (covariances, _), (_, score) = (
        calibration.judge(part, fit.shape, size, blended=fit.fitter == "blend") for part in (whole, visible)
    )
    known = seen if pins is None else seen | ~np.isnan(pins[:, 0])
    depths = cdist(fit.shape, fit.shape[known]).min(axis=1, initial=object_size(fit.shape))
    errors = ~known * (_HIDDEN_ERROR * calibration.error * size + _ERROR_BY_DEPTH * depths)
    covariances = covariances + errors[:, None, None] ** 2 / 2 * np.eye(2)
    return Confidence(covariances, score if known.all() else score * _GUESSED)
