"""Experts for unlabelled points on and around the object, which see what the landmarks' patches miss."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from napari_aam.core.arrays import Array, expect
from napari_aam.images.pyramid import Pyramid
from napari_aam.model.experts import REACH, SIDE, Experts, correlate, windows_around
from napari_aam.model.procrustes import Similarity, as_complex

# In object sizes. A closer grid of points costs time, and a longer field moves them more rigidly.
_SPACING, _FIELD_LENGTH = 0.28, 0.5
_FIELD_NOISE = 0.05  # More lets the field ignore a single landmark that has strayed.
_OUTLINE_LANDMARKS = 12  # The lines between this many landmarks stand for the object's area.


def context_points(mean: Array, margin: float) -> Array:
    """The points (count, 2) of a grid that lie within `margin` of the area of `mean`, a shape of size 1."""
    ends = mean[np.unique(np.linspace(0, len(mean) - 1, _OUTLINE_LANDMARKS).astype(int))]
    area = np.linspace(ends[:, None] + 0 * ends, ends + 0 * ends[:, None], 17).reshape(-1, 2)
    steps = np.ceil((abs(mean).max() + margin) / _SPACING)
    grid = _SPACING * np.mgrid[-steps : steps + 1, -steps : steps + 1].reshape(2, -1).T
    distances = scipy.spatial.distance.cdist(grid, area).min(axis=1)
    return grid[distances <= max(margin, distances.min())]


def field_weights(mean: Array, points: Array) -> Array:
    """How far each of `points` moves with each landmark, (points, landmarks), by Gaussian interpolation."""
    among, between = (
        np.exp(-np.square(mean[:, None] - others).sum(axis=2) / (2 * _FIELD_LENGTH**2))
        for others in (mean, points)
    )
    return np.ascontiguousarray(np.linalg.solve(among + _FIELD_NOISE * np.eye(len(mean)), between).T)


@dataclass(frozen=True, eq=False)
class Context:
    """Linear `experts` for `points` (count, 2) in the frame of the `mean` shape (landmarks, 2)."""

    mean: Array
    points: Array
    experts: Experts

    def __post_init__(self) -> None:
        expect(self.points, (max(len(self.experts.spreads), 1), 2), np.float64, "The context's points")
        if abs(self.points).max() > 4:
            raise ValueError("The context is too far from the object.")

    def match(self, image: Pyramid, pose: Similarity, shape: Array) -> float:
        """The points' mean match, each at its best within a cell of where `shape` (landmarks, 2) puts it."""
        experts, points = self.experts, self.points + self._weights @ (pose.inverse(shape) - self.mean)
        windows = windows_around(image, pose, points, experts.size, SIDE + 2)
        responses = correlate(windows, experts.filters)[:, 0].max(axis=(1, 2)) - experts.offsets[:, 0]
        return float((responses / np.maximum(experts.spreads, 1e-6)).mean())

    def maps(self, image: Pyramid, pose: Similarity, shape: Array) -> Array:
        """Responses (count, P, P) around where `shape`, in the model's frame, puts the points."""
        points = self.extended(shape)[len(shape) :]
        windows = windows_around(image, pose, points, self.experts.size, SIDE + 2 * REACH)
        return correlate(windows, self.experts.filters)[:, 0]

    def extended(self, values: Array) -> Array:
        """The landmarks' positions or moves, (landmarks, 2) or (2 * landmarks, n), and then the points'."""
        return (self._extension @ values.reshape(self.mean.size, -1)).reshape(-1, values.shape[1])

    @cached_property
    def _extension(self) -> Array:
        """The points follow the landmarks' pose exactly, and the rest of their move by `field_weights`."""
        own, others = (np.vander(as_complex(points), 2) for points in (self.mean, self.points))
        rigid, identity = np.linalg.pinv(own), np.eye(len(own))
        weights = np.vstack([identity, others @ rigid + self._weights @ (identity - own @ rigid)])
        return np.kron(weights.real, np.eye(2)) + np.kron(weights.imag, [[0, -1], [1, 0]])

    @cached_property
    def _weights(self) -> Array:
        return field_weights(self.mean, self.points)
