"""How the objects of one image lie: which of them overlap, and the order in which a person reads them."""

from typing import NamedTuple, Self

import numpy as np

from napari_aam.core.arrays import Array

# Shapes that overlap by more than this are one object. More tells apart objects that cross, and lets a second
# fit on part of an object pass as another.
SAME_OBJECT = 0.35
_LEAST_WIDTH = 0.3  # Of a footprint, over its length. Landmarks on a midline say nothing of the width.

# Points spread evenly over the unit disc, on Fermat's spiral.
_DISC = np.sqrt((np.arange(24) + 0.5) / 24) * np.exp(2.39996j * np.arange(24))


class Footprints(NamedTuple):
    """The ellipses that objects cover, each a complex `centre`, a complex half `axis` and a half `width`."""

    centre: Array
    axis: Array
    width: Array

    @classmethod
    def of(cls, shapes: Array) -> Self:
        """From `shapes` (..., landmarks, 2), in which some landmarks may be NaN."""
        points = shapes[..., 0] + 1j * shapes[..., 1]
        mean = np.nanmean(points, axis=-1, keepdims=True)
        direction = np.exp(0.5j * np.angle(np.nansum((points - mean) ** 2, axis=-1)))
        local = (points - mean) / direction[..., None]
        parts = np.array([local.real, local.imag])
        low, high = np.fmin.reduce(parts, axis=-1), np.fmax.reduce(parts, axis=-1)
        (along, across), (length, width) = (low + high) / 2, np.maximum((high - low) / 2, 1e-6)
        centre = mean[..., 0] + direction * (along + 1j * across)
        return cls(centre, direction * length, np.maximum(width, _LEAST_WIDTH * length))

    def select(self, index: Array | int) -> Self:
        return type(self)(*(part[index] for part in self))

    def distances(self, points: Array) -> Array:
        """How far out the complex `points` (..., count) lie: 0 at the centre, and 1 on the ellipse."""
        local = (points - self.centre[..., None]) / self.axis[..., None]
        return np.hypot(local.real, local.imag * (abs(self.axis) / self.width)[..., None])

    def overlaps(self, others: Self) -> Array:
        """The larger of the shares of these and the `others` that lie in each other. They are broadcast."""
        shares = ((a.distances(b.samples()) < 1).mean(axis=-1) for a, b in ((self, others), (others, self)))
        return np.maximum(*shares)

    def lying_on(self, one: Self, among: Array) -> Array:
        """Those of the indices `among` that are of the same object as the footprint `one`."""
        near = among[abs(self.centre[among] - one.centre) < abs(self.axis[among]) + abs(one.axis)]
        return near[one.overlaps(self.select(near)) > SAME_OBJECT]

    def samples(self) -> Array:
        """Complex points (..., 24) that are spread evenly over each ellipse."""
        flattened = _DISC.real + 1j * _DISC.imag * (self.width / abs(self.axis))[..., None]
        return self.centre[..., None] + self.axis[..., None] * flattened


def same_objects(shapes: Array, others: Array) -> Array:
    """Which of `shapes` (m, landmarks, 2) lie on which of `others` (n, landmarks, 2), as a mask (m, n)."""
    if not (len(shapes) and len(others)):
        return np.zeros((len(shapes), len(others)), bool)
    footprints = Footprints.of(np.asarray(others, float))
    return np.array([Footprints.of(np.asarray(shape)).overlaps(footprints) > SAME_OBJECT for shape in shapes])


def reading_order(shapes: Array) -> list[int]:
    """Order the objects of an image as text is read: row by row from the top, each from left to right.

    A row begins at the highest object that is left, and takes all whose centres are at most half a usual
    object lower.

    Parameters
    ----------
    shapes : array (objects, landmarks, 2)
        With NaN where a landmark is missing. An object with none comes last.

    Returns
    -------
    list of int
        Indices into `shapes`.

    Examples
    --------
    >>> aam.reading_order([[[0, 50], [9, 59]], [[30, 0], [39, 9]], [[2, 0], [11, 9]]])
    [2, 0, 1]
    """
    if not len(shapes):
        return []
    shapes = np.asarray(shapes, float)
    low, high = np.fmin.reduce(shapes, axis=1), np.fmax.reduce(shapes, axis=1)
    (rows, columns), placed = ((low + high) / 2).T, ~np.isnan(low[:, 0])
    left, order = np.flatnonzero(placed), []
    while len(left):
        in_row = rows[left] <= rows[left].min() + np.median((high - low)[left].max(axis=1)) / 2
        order += sorted(left[in_row].tolist(), key=lambda index: columns[index])
        left = left[~in_row]
    return order + np.flatnonzero(~placed).tolist()
