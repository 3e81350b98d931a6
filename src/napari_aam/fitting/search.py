"""Finding the object: its position, size, angle and hand.

The coarsest patch experts form one template, which is correlated with the image at many poses. Its best peaks
are refined through the experts' scales and ranked. docs/tuned-numbers.md has the constants' measured effects.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.progress import report
from napari_aam.fitting.poses import PosePrior
from napari_aam.fitting.posterior import Posterior, refine_posterior
from napari_aam.fitting.ranking import landmark_matches, rank
from napari_aam.fitting.scanning import MatchMap, scan, scan_window
from napari_aam.images.pyramid import Pyramid
from napari_aam.model.detector import Detector
from napari_aam.model.procrustes import Similarity, fit_similarity, object_size

# A peak scores its relative match, less these times its pose's surprise and the novelty of its hand. Larger
# weights spend fewer refinements on look-alikes, and pass over more true objects that are unusual.
_POSE_WEIGHT, _HAND_WEIGHT = 0.035, 0.08

# The limits below trade time for the chance of finding the object.
# The relative match that ends the search after the first of `PosePrior.stages`. A turned object may pass for
# its own mirror image, so one that may be mirrored must match better.
_STOP_AT_USUAL_POSES, _STOP_IF_MAY_BE_MIRRORED = 0.8, 0.92
_LEAST_ALIGNMENT = 0.95  # Every angle is tried, unless the chance that the set's objects lie alike is this.
_STOP_AT_USUAL_SIZES = 0.55  # The relative match that ends it after the second stage.
_PEAKS_BY_STAGE = (6, 12, 16)  # How many of the best peaks so far are refined by the end of each stage.
_SPARSE_PEAKS = (3, 4, 7, 10)  # The same of the four stages of a hurried search.
_PEAK_MARGIN = 0.35  # A peak that scores this far below the best is not refined.
_PEAK_SEPARATION = 0.11  # Nor is one within this many object sizes of a better one.
_FIRST_SCALES = 2  # How many of the experts' scales refine every chosen peak.
_FINALISTS = 3  # The most candidates that go on to each finer scale.
_FINALIST_MARGIN = 5.0  # A candidate whose log odds are this far below the best's does not go on.
_FINALIST_SEPARATION = 0.03  # Nor does one within this many object sizes of a better one.
_VARIANT = 0.1  # Finalists within this many object sizes of the best are averaged with it.
_SECOND_PEAK_POSITIONS = 1000  # A pose with this many positions gives two peaks, since it may hold clutter.
_PEAK_RADIUS = 4  # Cells around the first peak in which the second may not lie.

# In object sizes. Looser limits forgive a rough hint or a cropped object, and admit more wrong places.
_PIN_TOLERANCE = 0.1  # How far the mean shape's points may lie from the pins.
_BOX_TOLERANCE = 0.17  # How far the object's centre may lie from the box's.


class Candidate(NamedTuple):
    """A `shape` (landmarks, 2) that the search tried. `score` is its match over that of a usual object.

    `odds` is the log of the odds that it is the right one, rather than the one that was chosen. `surprise` is
    its pose's negative log prior.
    """

    shape: Array
    score: float
    mirrored: bool
    odds: float = -np.inf
    surprise: float = 0.0


class _Hypothesis(NamedTuple):
    """A possible place of the object, with the `score` that ranks it."""

    score: float
    posterior: Posterior


class _SearchRegion(NamedTuple):
    """The mean shape's `model_point` lies within `radius` object sizes of `image_point`."""

    model_point: Array
    image_point: Array
    radius: float


def search(
    detector: Detector,
    image: Pyramid,
    usual: Array,
    box: Array | None = None,
    pins: Array | None = None,
    hurried: bool = False,
) -> tuple[Posterior, tuple[Candidate, ...]]:
    """Find the object in an image.

    Parameters
    ----------
    detector : Detector
    image : Pyramid
    usual : (scales,) array
        The usual match of a true object at each of the detector's scales.
    box : (2, 2) array, optional
        Opposite corners of a box around the object.
    pins : (landmarks, 2) array, optional
        Points that the shape must meet; NaN where a landmark is free.
    hurried : bool
        Whether to try fewer poses before each chance to stop, and to refine fewer peaks.

    Returns
    -------
    posterior : Posterior
        The best candidate, refined through as many scales as it took to choose it.
    candidates : tuple of Candidate
        All that were refined, best first.
    """
    prior, mean = PosePrior(detector, image.shape, box), detector.shape.mean

    def refined(hypothesis: _Hypothesis, scale_count: int) -> _Hypothesis:
        posterior = refine_posterior(detector, image, hypothesis.posterior, pins, scale_count)
        return _Hypothesis(rank(detector, image, posterior, prior), posterior)

    peaks: list[_Hypothesis] = []
    by_peak: dict[int, _Hypothesis] = {}
    sparse = hurried and box is None
    stops = (_STOP_AT_USUAL_POSES,) * sparse + _stops(detector, prior)
    counts = _SPARSE_PEAKS if sparse else _PEAKS_BY_STAGE
    for poses, stop, most in zip(prior.stages(sparse), stops, counts, strict=True):
        for match, placed in _peaks(detector, image, poses, box, pins):
            shape, other_hand = placed(mean), detector.mirror_novelty * placed.mirrored
            score = (
                match / usual[0] - _POSE_WEIGHT * prior.surprise(placed, shape) - _HAND_WEIGHT * other_hand
            )
            peaks.append(_Hypothesis(score, Posterior(shape, placed.mirrored, path=(shape,))))
        for index in _best_distinct(peaks, _PEAK_MARGIN, _PEAK_SEPARATION, most):
            if index not in by_peak:
                by_peak[index] = refined(peaks[index], _FIRST_SCALES)
        remaining = _against_best(list(by_peak.values()))
        if remaining and landmark_matches(remaining[0].posterior, usual).mean() >= stop:
            break
    dropped: list[_Hypothesis] = []
    for scale_count in range(_FIRST_SCALES + 1, len(detector.scales) + 1):
        finalists = _best_distinct(remaining, _FINALIST_MARGIN, _FINALIST_SEPARATION, _FINALISTS)
        if len(finalists) == 1:
            break
        dropped = [
            hypothesis for index, hypothesis in enumerate(remaining) if index not in finalists
        ] + dropped
        remaining = _against_best([refined(remaining[index], scale_count) for index in finalists])

    def candidate(odds: float, posterior: Posterior) -> Candidate:
        shape, mirrored = posterior.shape, posterior.mirrored
        # Pins vouch for the pose, however unusual it is.
        surprise = prior.surprise(fit_similarity(mean, shape, mirrored), shape) if pins is None else 0.0
        return Candidate(shape, float(landmark_matches(posterior, usual).mean()), mirrored, odds, surprise)

    return _averaged(remaining), tuple(candidate(*hypothesis) for hypothesis in remaining + dropped)


def _averaged(ranked: list[_Hypothesis]) -> Posterior:
    """The best one's posterior, with a shape that is the mean of its variants', weighted by their odds."""
    best = ranked[0].posterior
    shapes = np.array([posterior.shape for _, posterior in ranked])
    close = np.linalg.norm(shapes - best.shape, axis=2).mean(axis=1) <= _VARIANT * object_size(best.shape)
    weights = [np.exp(odds) * (posterior.mirrored == best.mirrored) for odds, posterior in ranked] * close
    return best._replace(shape=np.average(shapes, axis=0, weights=weights))


def _stops(detector: Detector, prior: PosePrior) -> tuple[float, float, float]:
    """The relative match that ends the search after each stage."""
    first = _STOP_IF_MAY_BE_MIRRORED if detector.may_be_mirrored else _STOP_AT_USUAL_POSES
    return first if prior.alignment >= _LEAST_ALIGNMENT else np.inf, _STOP_AT_USUAL_SIZES, -np.inf


def _region(mean: Array, pose: Similarity, box: Array | None, pins: Array | None) -> _SearchRegion:
    """Where the pins, or else the box, put the object at this `pose`."""
    if pins is not None:
        pinned = ~np.isnan(pins[:, 0])
        return _SearchRegion(mean[pinned].mean(axis=0), pins[pinned].mean(axis=0), _PIN_TOLERANCE)
    assert box is not None
    turned = pose(mean)
    centre = pose.inverse((turned.min(axis=0) + turned.max(axis=0)) / 2)
    return _SearchRegion(centre, box.mean(axis=0), _BOX_TOLERANCE)


def _peaks(
    detector: Detector, image: Pyramid, poses: list[Similarity], box: Array | None, pins: Array | None
) -> Iterator[tuple[float, Similarity]]:
    """The best positions of the whole-object template at each size, angle and hand, each with its match."""
    mean, size = detector.shape.mean, detector.scales[0].size
    if box is None and pins is None:
        for found in scan(detector, image, poses):
            yield from _highest(found, 1 if found.matches.size < _SECOND_PEAK_POSITIONS else 2)
        return
    for pose in poses:
        report("Searching")
        region = _region(mean, pose, box, pins)
        reach = round(region.radius * size)
        low = (pose._replace(shift=0).inverse(region.image_point) - region.model_point) * size - reach
        for match, placed in _highest(scan_window(detector, image, pose, low, np.full(2, 2 * reach + 1)), 1):
            miss = 0.0 if pins is None else float(np.nanmean((placed(mean) - pins) ** 2))
            yield match - miss / (_PIN_TOLERANCE * pose.scale) ** 2, placed


def _highest(found: MatchMap, count: int) -> Iterator[tuple[float, Similarity]]:
    """The `count` highest peaks of a map, which is overwritten."""
    matches = found.matches
    for _ in range(count):
        row, column = divmod(int(matches.argmax()), matches.shape[1])
        between = np.add((row, column), (_vertex(matches[:, column], row), _vertex(matches[row], column)))
        yield float(matches[row, column]), found.pose._replace(shift=complex(*found.grid(between)))
        near = (slice(max(at - _PEAK_RADIUS, 0), at + _PEAK_RADIUS + 1) for at in (row, column))
        matches[tuple(near)] = -np.inf


def _vertex(line: Array, at: int) -> float:
    """How far the top of a parabola through the maximum `at` and its two neighbours lies from it."""
    if not (0 < at < len(line) - 1 and np.isfinite(line[at - 1 : at + 2]).all()):
        return 0.0
    before, top, after = line[at - 1 : at + 2].tolist()
    return (after - before) / (2 * (2 * top - before - after) + 1e-9)


def _against_best(hypotheses: list[_Hypothesis]) -> list[_Hypothesis]:
    """Best first, and with the best one's score taken from each."""
    ranked = sorted(hypotheses, key=lambda hypothesis: -hypothesis.score)
    return [_Hypothesis(score - ranked[0].score, posterior) for score, posterior in ranked]


def _best_distinct(hypotheses: list[_Hypothesis], margin: float, separation: float, most: int) -> list[int]:
    """Indices of the `most` best that score within `margin` of the first and lie `separation` sizes apart."""
    kept: list[int] = []
    for index in sorted(range(len(hypotheses)), key=lambda index: -hypotheses[index].score):
        score, posterior = hypotheses[index]
        if len(kept) == most or (kept and score < hypotheses[kept[0]].score - margin):
            break
        others = (hypotheses[other].posterior.shape for other in kept)
        gaps = (np.linalg.norm(posterior.shape - shape, axis=1).mean() for shape in others)
        if min(gaps, default=np.inf) > separation * object_size(posterior.shape):
            kept.append(index)
    return kept
