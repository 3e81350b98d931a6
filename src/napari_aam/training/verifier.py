"""Learning what is not an object, from the clutter in the labelled images and from rejected shapes.

An image may hold objects that nobody labelled, so clutter that looks like the labelled objects is left out
before the final fit: the two-step method of B. Liu et al., "Building text classifiers using positive and
unlabeled examples", ICDM 2003. The classifier is a ridge regression, whose held-out scores cost no refit.
"""

import math
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy import linalg

from napari_aam.core.arrays import Array
from napari_aam.core.layout import same_objects
from napari_aam.core.progress import watching, with_progress
from napari_aam.fitting.peaks import find_peaks
from napari_aam.fitting.poses import ANGLES, SIZE_RATIO
from napari_aam.fitting.posterior import Posterior, refine_posterior
from napari_aam.fitting.ranking import landmark_matches
from napari_aam.images.pyramid import Pyramid
from napari_aam.model.detector import Detector
from napari_aam.model.procrustes import Similarity, fit_similarity
from napari_aam.model.symmetry import is_mirrored
from napari_aam.model.verifier import GREY_CHANNELS, MATCH_WEIGHT, ODDS_SLOPE, Verifier, describe
from napari_aam.training.scenes import Scene
from napari_aam.training.specimens import spread

# These trade the time of training for more examples.
_MOST_SCENES, _MOST_OBJECTS, _MOST_REJECTED = 24, 80, 60
_CLUTTER_EACH = 30  # The template's best false peaks in each image.
_SCANNED_CELLS = 160  # The side of the part of an image in which they are sought.
_REFINED_SCENES = 8  # In so many images, the best is refined to learn how well clutter can match.

# Standard deviations of the log scale, the angle, and the shift both ways in object sizes: of the copies of
# an example, and of the misplaced ones, which teach that part of an object is not an object.
_JITTER, _MISPLACEMENT = 0.05, (0.25, 0.3, 0.25, 0.25)
_COPIES = 4
_WRONG = 0.25  # A pose is wrong if its points are this many object sizes from every label's.
_RIDGE = 0.5  # In units of the examples' mean variance. More suits fewer examples.
_UNLABELLED_PERCENTILE = 25  # Clutter that scores above this percentile of the objects may be one.
# The threshold is halfway from this percentile of the false examples' scores to the objects' median.
_FALSE_PERCENTILE = 97
_LOOK_ALIKE = 1.3  # Rejected shapes that match this many times as well as clutter discount the match,
_WEAK_MATCH = 0.7  # but an object with this share of the usual match loses nothing by it.


class _Kind(IntEnum):
    OBJECT = 0
    CLUTTER = 1
    MISPLACED = 2
    REJECTED = 3


class _Example(NamedTuple):
    pose: Similarity
    kind: _Kind


def learn_verifier(detector: Detector, usual: Array, scenes: Sequence[Scene]) -> Verifier:
    """Learn from some of the `scenes`. `usual` (scales,) is the usual match of an object."""
    chosen = _chosen(scenes)
    random, mean = np.random.default_rng(0), detector.shape.mean
    windows, kinds, groups = [], [], []
    matches: dict[_Kind, list[float]] = {_Kind.CLUTTER: [], _Kind.REJECTED: []}
    for number, scene in enumerate(with_progress(chosen, "Learning what is not an object")):
        image = scene.open()
        labelled = np.array([detector.shape.completed(*_handed(mean, shape)) for shape in scene.labelled])
        examples = list(_examples(detector, scene, labelled, len(chosen), random))
        if len(labelled):
            examples += _clutter(detector, image, labelled, number, random)
        for kind, found in matches.items():
            poses = [pose for pose, each in examples if each is kind]
            if poses and len(found) < _REFINED_SCENES:
                found.append(_refined_match(detector, image, poses[0]))
        windows.append(describe(image, mean, [pose for pose, _ in examples]))
        kinds += [kind for _, kind in examples]
        groups += [number] * len(examples)
    clutter, rejected = (float(np.median(found or [0])) for found in matches.values())
    true_match, look_alike = float(usual[1:].mean()), rejected * (rejected > _LOOK_ALIKE * clutter)
    false_match = max(clutter, min(look_alike, _WEAK_MATCH * true_match))
    enough_match = false_match + max(true_match - look_alike, 0)
    in_colour = np.concatenate(windows)
    in_grey = in_colour * (np.arange(in_colour.shape[-1]) < GREY_CHANNELS)
    solved = [_classifier(each, np.array(kinds), np.array(groups)) for each in (in_grey, in_colour)]
    weights, offsets = (ODDS_SLOPE * np.array(part) for part in zip(*solved, strict=True))
    return Verifier(
        weights.astype(np.float32), offsets - ODDS_SLOPE * MATCH_WEIGHT * false_match, enough_match
    )


def _chosen(scenes: Sequence[Scene]) -> list[Scene]:
    """Labelled scenes at even steps, and the last that have rejected shapes."""
    labelled = [scene for scene in scenes if len(scene.labelled)]
    rejecting = [scene for scene in scenes if len(scene.rejected)][-_MOST_SCENES:]
    return list(
        dict.fromkeys([*(labelled[index] for index in spread(len(labelled), _MOST_SCENES)), *rejecting])
    )


def _handed(mean: Array, shape: Array) -> tuple[Array, bool]:
    return shape, bool(is_mirrored(mean, shape))


def _examples(
    detector: Detector, scene: Scene, labelled: Array, scene_count: int, random: np.random.Generator
) -> Iterator[_Example]:
    """Copies of the scene's objects and rejected shapes, and the objects misplaced."""
    mean = detector.shape.mean
    # Where the landmarks do not tell the hand, an object may be found in either.
    width, length = np.linalg.svd(mean - mean.mean(axis=0), compute_uv=False)[::-1]
    either_hand = detector.symmetric or width < 0.1 * length

    def moved(pose: Similarity, deviations: float | Sequence[float], sign: int = 1) -> Similarity:
        growth, shift = random.normal(0, deviations, 4).view(complex)
        return Similarity(
            sign * pose.factor * np.exp(growth), pose.shift + pose.factor * shift, pose.mirrored
        )

    for kind, shapes, most in (
        (_Kind.OBJECT, labelled, _MOST_OBJECTS),
        (_Kind.REJECTED, scene.rejected, _MOST_REJECTED),
    ):
        for index in spread(len(shapes), math.ceil(most / scene_count)):
            pose = fit_similarity(mean, *_handed(mean, shapes[index]))
            if kind is _Kind.REJECTED and not _is_wrong(mean, pose, labelled):
                continue
            for copy in range(_COPIES):
                seen = _reflected(mean, pose) if either_hand and copy % 2 else pose
                yield _Example(moved(seen, _JITTER * (copy > 1)), kind)
                wrong = moved(pose, _MISPLACEMENT, (-1) ** copy)
                if kind is _Kind.OBJECT and _is_wrong(mean, wrong, labelled):
                    yield _Example(wrong, _Kind.MISPLACED)


def _reflected(mean: Array, pose: Similarity) -> Similarity:
    """The pose of the other hand that covers the same place."""
    points = mean[:, 0] + 1j * mean[:, 1]
    # A symmetric shape is reflected in one of its principal axes: the one that maps it onto itself best.
    turn = np.exp(1j * np.angle(np.sum(points**2)))
    turn = min(turn, -turn, key=lambda each: abs(each * points.conj()[:, None] - points).min(axis=1).sum())
    return Similarity(
        pose.factor * (turn.conjugate() if pose.mirrored else turn), pose.shift, not pose.mirrored
    )


def _clutter(
    detector: Detector, image: Pyramid, labelled: Array, number: int, random: np.random.Generator
) -> list[_Example]:
    """The template's best peaks off the labels, best first, at one size and four angles that vary."""
    mean = detector.shape.mean
    size = fit_similarity(mean, *_handed(mean, random.choice(labelled))).scale
    step = round(math.log(size, SIZE_RATIO)) + int(random.integers(-1, 2))
    side = np.minimum(image.shape, _SCANNED_CELLS * size / detector.scales[0].size)
    corner = random.random(2) * (image.shape - side)
    with watching(None):
        turns = range(number % (ANGLES // 4), ANGLES, ANGLES // 4)
        peaks = find_peaks(detector, image, {step: turns}, 0.0, np.array([corner, corner + side]))
    poses = [peaks.pose(index) for index in np.argsort(-peaks.matches)[:_CLUTTER_EACH]]
    poses = [pose for pose in poses if _is_wrong(mean, pose, labelled)]
    on_object = map(any, same_objects(np.array([pose(mean) for pose in poses]), labelled))
    return [
        _Example(pose, _Kind.MISPLACED if on else _Kind.CLUTTER)
        for pose, on in zip(poses, on_object, strict=True)
    ]


def _is_wrong(mean: Array, pose: Similarity, labelled: Array) -> bool:
    gaps = np.linalg.norm(labelled.reshape(-1, *mean.shape) - pose(mean), axis=2).mean(axis=1)
    return bool((gaps > _WRONG * pose.scale).all())


def _refined_match(detector: Detector, image: Pyramid, pose: Similarity) -> float:
    start = Posterior(pose(detector.shape.mean), pose.mirrored)
    return float(landmark_matches(refine_posterior(detector, image, start)).mean())


def _classifier(windows: Array, kinds: Array, groups: Array) -> tuple[Array, float]:
    """Weights and an offset whose score is 0 at the threshold, and about 1 more for objects than clutter."""
    rows = windows.reshape(len(windows), -1)
    centre = rows.mean(axis=0)
    rows = rows - centre
    gram = rows @ rows.T
    variance, objects = gram.diagonal().mean() + 1e-9, kinds == _Kind.OBJECT
    gram = gram / variance + 1  # The constant stands for an offset.
    _, scores = _ridge(gram, objects, groups)
    kept = (kinds != _Kind.CLUTTER) | (scores < np.percentile(scores[objects], _UNLABELLED_PERCENTILE))
    coefficients, scores = _ridge(gram[np.ix_(kept, kept)], objects[kept], groups[kept])
    usual = np.median(scores[objects[kept]])
    false = np.percentile(np.append(scores[~objects[kept]], 0), _FALSE_PERCENTILE)
    weights = coefficients @ rows[kept] / variance
    threshold = (usual + np.clip(false, 0, 0.6 * usual)) / 2
    return weights.reshape(windows.shape[1:]), float(coefficients.sum() - weights @ centre - threshold)


def _ridge(gram: Array, targets: Array, groups: Array) -> tuple[Array, Array]:
    """The dual coefficients, and each example's score as if its group had been left out."""
    inverse = linalg.inv(gram + np.float32(_RIDGE) * np.eye(len(gram), dtype=gram.dtype))
    coefficients, scores = inverse @ targets, targets.astype(float)
    if len(np.unique(groups[targets])) < 2:
        groups = np.arange(len(groups)) // (2 * _COPIES)
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        scores[rows] -= np.linalg.solve(inverse[np.ix_(rows, rows)], coefficients[rows])
    return coefficients, scores
