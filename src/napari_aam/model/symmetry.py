"""Mirror images: which shapes are reflected, and which landmarks are left and right partners."""

from typing import NamedTuple

import numpy as np
import scipy

from napari_aam.core.arrays import Array
from napari_aam.model.procrustes import as_complex, as_points, fit_similarity

# A shape is mirrored if reflection cuts its squared Procrustes distance to this share. More finds mirror
# images of more variable objects, and mistakes more odd shapes for them.
_MIRRORED_RATIO = 0.25
# Below this squared distance a shape is never mirrored, since nearly straight shapes match both ways.
_LEAST_DISTANCE = 0.03
# Past this many landmarks no symmetry is looked for, since matching takes cubic time.
_MOST_LANDMARKS = 300
# Axes of symmetry that are tried. The best are matched in full: at least this many, and more while that makes
# no more than this many landmarks in all. More miss less, more slowly.
_AXES, _LEAST_MATCHED_AXES, _MATCHED_LANDMARKS = 72, 12, 300
# An object turned out of the picture's plane keeps partners level with each other, but not equally far
# from its axis. So in matching, distances across the axis count this much. Less confuses level neighbours.
_ACROSS_WEIGHT = 0.7
# A shape is symmetric if its reflection misses by less than this share of the landmarks' spacing, which is
# capped, in object sizes. More accepts lopsided means, and also objects that are not symmetric.
_GAP_SHARE, _LARGEST_SPACING = 0.4, 0.12
# The landmarks needed for each further degree of the polynomial that bends the reflection. With fewer, it
# could bend any shape onto its mirror image.
_LANDMARKS_FOR_DEGREE = (10, 24, 48)
_MATCHING_ROUNDS = 8  # A limit on the time, for a matching that does not settle.


def is_mirrored(reference: Array, shapes: Array) -> Array:
    """Whether each of `shapes` (..., landmarks, 2) is plainly nearer the mirror image of `reference`."""
    target, own = as_complex(reference), as_complex(shapes)
    known = ~np.isnan(target + own)
    counts = np.maximum(known.sum(axis=-1, keepdims=True), 1)
    target, own = (np.where(known, points, 0) for points in (target, own))
    target, own = ((points - points.sum(axis=-1, keepdims=True) / counts) * known for points in (target, own))
    whole = np.vecdot(target, target).real * np.vecdot(own, own).real
    plain, flipped = (whole - abs(np.vecdot(points, own)) ** 2 for points in (target, target.conj()))
    return (flipped < _MIRRORED_RATIO * plain) & (plain > _LEAST_DISTANCE * whole)


def mirrored_minority(shapes: Array) -> Array:
    """Which of `shapes` (count, landmarks, 2) are mirror images of most of them."""
    flipped = is_mirrored(shapes[np.isnan(shapes).sum(axis=(1, 2)).argmin()], shapes)
    return ~flipped if flipped.mean() > 0.5 else flipped


class Reflection(NamedTuple):
    """A way to pair a shape's landmarks: `order` (landmarks,) holds each one's mirror partner, or itself.

    `gap` is the mean distance, in object sizes, by which the reflected shape then misses the shape.
    """

    gap: float
    order: Array


def find_mirror_order(mean: Array) -> Array | None:
    """Each landmark's mirror partner, or itself, in the shape `mean` of size 1; None if it is asymmetric."""
    return next((order for gap, order in reflections(mean) if gap < allowed_gap(mean)), None)


def allowed_gap(mean: Array, standard_error: float = 0.0) -> float:
    """How far the shape `mean`, of size 1, may miss its reflection and still count as symmetric.

    The mean of a few shapes is lopsided by chance, and is forgiven its `standard_error`, in object sizes.
    """
    spacing = np.median(np.sort(scipy.spatial.distance.cdist(mean, mean), axis=1)[:, 1])
    return float((_GAP_SHARE + standard_error / _LARGEST_SPACING) * min(spacing, _LARGEST_SPACING))


def asymmetry(mean: Array) -> float:
    """How far the shape `mean`, of size 1, is from its reflection with partners swapped. It may be inf."""
    return min((gap for gap, _ in reflections(mean)), default=np.inf)


def reflections(mean: Array) -> list[Reflection]:
    """The likely ways to pair the landmarks of the shape `mean`, of size 1, the smallest gap first."""
    if not 3 <= len(mean) <= _MOST_LANDMARKS:
        return []
    centred, own = as_complex(mean - mean.mean(axis=0)), np.arange(len(mean))
    turned = [as_points(centred * np.exp(1j * np.pi * k / _AXES)) * (1, _ACROSS_WEIGHT) for k in range(_AXES)]
    turned.sort(key=lambda points: scipy.spatial.distance.cdist(points * (1, -1), points).min(axis=1).mean())
    count = max(_LEAST_MATCHED_AXES, _MATCHED_LANDMARKS // len(mean))
    found = []
    for order in np.unique([_matched(points, points * (1, -1)) for points in turned[:count]], axis=0):
        if (order[order] == own).all() and (order != own).any():
            reflected = fit_similarity(mean[order], mean, mirrored=True)(mean[order])
            gaps = np.linalg.norm(_bent(reflected, mean) - mean, axis=1)
            found.append(Reflection(float(gaps.mean()), order))
    return sorted(found, key=lambda reflection: reflection.gap)


def _matched(points: Array, reflected: Array) -> Array:
    """The order that pairs `points` with their reflection, by matching and bending in turn."""
    bent, order = reflected, np.full(len(points), -1)
    for _ in range(_MATCHING_ROUNDS):
        costs, previous = scipy.spatial.distance.cdist(bent, points, "sqeuclidean"), order
        # Symmetric costs favour mutual partners.
        _, order = scipy.optimize.linear_sum_assignment(costs + costs.T)
        if (order == previous).all() or len(points) < _LANDMARKS_FOR_DEGREE[0]:
            break
        bent = _bent(reflected, points[order])
    return order


def _bent(points: Array, target: Array) -> Array:
    """`points` bent a little towards `target`, since the mean of a few heads, say, faces to one side."""
    row, column = points.T
    degree = sum(len(points) >= least for least in _LANDMARKS_FOR_DEGREE)
    design = np.stack([row**a * column**b for a in range(degree + 1) for b in range(degree + 1 - a)], axis=1)
    return points + design @ np.linalg.lstsq(design, target - points)[0]
