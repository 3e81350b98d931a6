"""Finding the object: its position, size, angle and hand."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.progress import report
from napari_aam.fitting.consensus import Belief, agree
from napari_aam.images.pyramid import Pyramid
from napari_aam.model.experts import correlate
from napari_aam.model.features import feature_windows
from napari_aam.model.guide import Guide
from napari_aam.model.procrustes import Similarity, as_complex, object_size

TRIAL_SCALES = 2  # How many of the experts' scales a candidate goes through before one is chosen.

_TURNS = 24
_GROWTH = 1.2
_SMALLEST = 20  # Pixels across.
_GOOD = 0.85  # Of the usual match: above this the search does not widen.
_FAIR = 0.6  # Above this it does not try sizes that it has not seen.
_UNSEEN = 0.93  # The handicap of each widening.
_TRIED = 4
_RIVAL = 0.75


class Anchor(NamedTuple):
    """The point of the mean shape at `inside` lies within `slack` object sizes of `at` in the image."""

    inside: complex
    at: complex
    slack: float


class Candidate(NamedTuple):
    """A place that was tried. `score` is its match as a share of the usual one."""

    shape: Array
    score: float
    mirrored: bool


def search(
    guide: Guide, image: Pyramid, usual: float, box: Array | None = None, pins: Array | None = None
) -> tuple[Belief, tuple[Candidate, ...]]:
    """The best belief after TRIAL_SCALES, and all the candidates, best first.

    Poses like the training images' come first; then every angle and both hands; then every size.
    `usual` is the match of a true object.
    """
    tried: list[tuple[float, Belief]] = []
    for widenings, (poses, enough) in enumerate(_widening(guide, image, box)):
        peaks = [peak for pose in poses for peak in _peaks(guide, image, pose, box, pins)]
        for start in _distinct(peaks, guide.shape.mean, _TRIED + 2 * widenings):
            belief = agree(guide.shape, guide.scales[:TRIAL_SCALES], image, start, pins)
            tried.append((belief.match / usual * _UNSEEN**widenings, belief))
        tried.sort(key=lambda entry: -entry[0])
        if tried and tried[0][0] >= enough:
            break
    return tried[0][1], tuple(Candidate(belief.shape, score, belief.mirrored) for score, belief in tried)


def _widening(guide: Guide, image: Pyramid, box: Array | None) -> Iterator[tuple[list[Similarity], float]]:
    """Sets of poses, without their positions, and the score at which to stop after each."""
    angles, pixels, shares, hands = guide.poses.T
    step = 2 * math.pi / _TURNS
    seen_turns = {round(angle / step + side) % _TURNS for angle in angles for side in (-0.7, 0, 0.7)}
    seen_hands = {bool(hand) for hand in hands}
    all_hands = seen_hands if guide.symmetric else {False, True}
    largest = max(math.floor(math.log(1.5 * max(image.shape), _GROWTH)), 10)
    least = min(largest, math.ceil(math.log(_SMALLEST, _GROWTH)))
    extent = math.sqrt(image.shape[0] * image.shape[1])
    rungs = np.log(np.concatenate([pixels, shares * extent])) / math.log(_GROWTH)
    seen_sizes = {min(max(round(rung + side), least), largest) for rung in rungs for side in (-0.6, 0, 0.6)}
    # A photograph taken closer, or resized, is likelier than an object lost in a large one.
    seen_sizes = {size for size in seen_sizes if size >= max(seen_sizes) - 10}
    all_sizes = set(range(max(least, min(min(seen_sizes) - 4, largest - 11)), largest + 1))
    if box is not None:
        seen_sizes = all_sizes = {-1, 0, 1}

    def pose(turn: int, size: int, hand: bool) -> Similarity:
        turned = Similarity(complex(math.cos(turn * step), math.sin(turn * step)), 0, hand)
        unit = 1.0 if box is None else object_size(box) / object_size(turned(guide.shape.mean))
        return Similarity(turned.factor * unit * (_GROWTH if box is None else 1.12) ** size, 0, hand)

    done: set[tuple[int, int, bool]] = set()
    stages = (
        (seen_turns, seen_sizes, seen_hands),
        (range(_TURNS), seen_sizes, all_hands),
        (range(_TURNS), all_sizes, all_hands),
    )
    for stage, enough in zip(stages, (_GOOD, _FAIR, 0.0), strict=True):
        fresh = sorted(set(product(*stage)) - done)
        done.update(fresh)
        yield [pose(*choice) for choice in fresh], enough


def _anchor(mean: Array, pose: Similarity, box: Array | None, pins: Array | None) -> Anchor | None:
    if pins is not None:
        pinned = ~np.isnan(pins[:, 0])
        return Anchor(as_complex(mean[pinned]).mean(), as_complex(pins[pinned]).mean(), 0.1)
    if box is not None:
        turned = pose(mean)
        centre = pose.inverse((turned.min(axis=0) + turned.max(axis=0)) / 2)
        return Anchor(complex(*centre), complex(*box.mean(axis=0)), 0.17)
    return None


def _peaks(
    guide: Guide, image: Pyramid, pose: Similarity, box: Array | None, pins: Array | None
) -> list[tuple[float, Similarity]]:
    """The best positions of the whole-object template at one size, angle and hand."""
    report("Searching")
    (template, corner, offset), size = guide.template, guide.scales[0].size
    cells = Similarity(pose.factor / size, 0, pose.mirrored)
    anchor = _anchor(guide.shape.mean, pose, box, pins)
    if anchor:
        reach = round(anchor.slack * size)
        centre = cells.inverse(np.array([anchor.at.real, anchor.at.imag]))
        low = centre - np.array([anchor.inside.real, anchor.inside.imag]) * size - reach
        count = np.array([2 * reach + 1] * 2)
    else:
        # The object's centre keeps away from the image's edge.
        inset = np.minimum(0.2 * pose.scale, np.divide(image.shape, 2))
        far = image.shape - inset
        limits = cells.inverse(np.array([inset, far, (inset[0], far[1]), (far[0], inset[1])]))
        low, count = limits.min(axis=0), np.ptp(limits, axis=0).astype(int) + 2
    span = tuple((count + template.shape[:2] - 1).tolist())
    window = feature_windows(image, "orientation", cells.matrix, (low + corner)[None], span)
    scores = correlate(window, template[None, None])[0, 0] - offset
    peaks = []
    for _ in range(1 if anchor or scores.size < 1000 else 2):
        row, column = divmod(int(scores.argmax()), scores.shape[1])
        placed = Similarity(pose.factor, complex(*cells(low + np.array([row, column]))), pose.mirrored)
        score = float(scores[row, column])
        if pins is not None:
            score -= float(np.nanmean((placed(guide.shape.mean) - pins) ** 2)) / (0.1 * pose.scale) ** 2
        peaks.append((score, placed))
        scores[max(row - 4, 0) : row + 5, max(column - 4, 0) : column + 5] = -np.inf
    return peaks


def _distinct(peaks: list[tuple[float, Similarity]], mean: Array, most: int) -> list[Belief]:
    """Starts for the best of `peaks` that are neither far behind the best nor next to a better one."""
    peaks.sort(key=lambda peak: -peak[0])
    starts: list[Belief] = []
    for score, pose in peaks:
        if len(starts) == most or (starts and score < _RIVAL * peaks[0][0]):
            break
        shape = pose(mean)
        if all(np.linalg.norm(shape - other.shape, axis=1).mean() > 0.11 * pose.scale for other in starts):
            starts.append(Belief(shape, pose.mirrored, path=(shape,)))
    return starts
