"""Similarity transforms and generalised Procrustes analysis."""

import cmath
from typing import NamedTuple

import numpy as np

from napari_aam.core.arrays import Array

_MOST_ROUNDS = 100  # A limit on the time, for an alignment that does not converge.


def as_complex(points: Array) -> Array:
    """Points (..., 2) as row + i column, so that turning and scaling is one product."""
    return np.ascontiguousarray(points, np.float64).view(np.complex128)[..., 0]


def as_points(numbers: Array) -> Array:
    return np.asarray(numbers, order="C")[..., None].view(np.float64)


class Similarity(NamedTuple):
    """z -> factor * z + shift on complex points, after negating the columns if `mirrored`."""

    factor: complex
    shift: complex
    mirrored: bool = False

    def __call__(self, points: Array) -> Array:
        numbers = np.ascontiguousarray(points, np.float64).view(np.complex128)
        moved = self.factor * (numbers.conj() if self.mirrored else numbers)
        moved += self.shift
        return moved.view(np.float64)

    @property
    def scale(self) -> float:
        return abs(self.factor)

    @property
    def inverse(self) -> "Similarity":
        factor, shift = 1 / self.factor, -self.shift / self.factor
        if self.mirrored:
            return Similarity(factor.conjugate(), shift.conjugate(), True)
        return Similarity(factor, shift)

    @property
    def matrix(self) -> Array:
        """(2, 3), acting on (row, column, 1)."""
        down, across = self.factor, self.factor * (-1j if self.mirrored else 1j)
        numbers = down.real, across.real, self.shift.real, down.imag, across.imag, self.shift.imag
        return np.array(numbers).reshape(2, 3)


def fit_similarity(source: Array, target: Array, mirrored: bool = False) -> Similarity:
    """The similarity that takes `source` nearest to `target`, both (landmarks, 2), ignoring NaN rows."""
    start, end = as_complex(source), as_complex(target)
    if mirrored:
        start = start.conj()
    start_sum, end_sum = complex(np.add.reduce(start)), complex(np.add.reduce(end))
    if cmath.isnan(start_sum + end_sum):
        known = ~np.isnan(start + end)
        start, end = start[known], end[known]
        start_sum, end_sum = start.sum(), end.sum()
    start_centre, end_centre = start_sum / len(start), end_sum / len(end)
    start = start - start_centre
    factor = complex(np.vdot(start, end)) / (complex(np.vdot(start, start)).real or 1.0) or 1 + 0j
    return Similarity(factor, complex(end_centre - factor * start_centre), mirrored)


def object_sizes(shapes: Array) -> Array:
    """The mean of the height and width of the box around each of `shapes` (..., landmarks, 2)."""
    return (np.fmax.reduce(shapes, -2) - np.fmin.reduce(shapes, -2)).sum(-1) / 2


def object_size(shape: Array) -> float:
    return float(object_sizes(shape))


def align_shapes(shapes: Array, upright: Array | None = None) -> tuple[Array, Array]:
    """Generalised Procrustes analysis of shapes (count, landmarks, 2), NaN where missing.

    Returns the shapes in the tangent space of their mean, and that mean: centred, of unit norm,
    and turned as the shapes are on average, or those that the mask `upright` picks.
    """
    numbers = as_complex(shapes)
    known = ~np.isnan(numbers)
    counts = known.sum(axis=1, keepdims=True)
    centred = np.where(known, numbers - np.nansum(numbers, axis=1, keepdims=True) / counts, 0)
    mean = centred[np.argmax(counts)]
    mean = mean / np.linalg.norm(mean)
    placed = known[np.argmax(counts)]
    for _ in range(_MOST_ROUNDS):
        # Each shape is compared with just the landmarks that it shares with the mean.
        shared = known & placed
        sharing = np.maximum(shared.sum(axis=1, keepdims=True), 1)
        own_centres = (centred * shared).sum(axis=1, keepdims=True) / sharing
        centres = (mean * shared).sum(axis=1, keepdims=True) / sharing
        target = (mean - centres) * shared
        overlaps = (target.conj() * centred).sum(axis=1, keepdims=True)
        usable = known & (overlaps != 0)
        factors = (abs(target) ** 2).sum(axis=1, keepdims=True) / np.where(overlaps == 0, 1, overlaps)
        aligned = np.where(usable, (centred - own_centres) * factors + centres, 0)
        previous, placed = mean, usable.any(axis=0)
        mean = aligned.sum(axis=0) / np.maximum(usable.sum(axis=0), 1)
        mean = np.where(placed, mean - mean[placed].mean(), 0)
        mean /= np.linalg.norm(mean)
        if abs(mean - previous).max() < 1e-10:
            break
    overlaps = overlaps if upright is None else overlaps[upright]
    turn = np.exp(1j * np.angle(np.exp(1j * np.angle(overlaps[overlaps != 0])).sum()))
    missing = complex(np.nan, np.nan)
    return as_points(np.where(usable, aligned * turn, missing)), as_points(
        np.where(placed, mean * turn, missing)
    )
