"""The piecewise affine warp: a triangle mesh over the mean shape."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from numba import float32, uint64

from napari_aam.core.arrays import Array, expect
from napari_aam.core.compiled import kernel
from napari_aam.images.bilinear import interpolate
from napari_aam.model.procrustes import object_size
from napari_aam.model.sample_grid import SampleGrid

LARGEST_FRAME = 2048
# How far, in object sizes, a landmark can move within one level. More allows worse starts, and reads more.
_MARGIN = 0.25


def check_frame(reference: Array) -> None:
    expect(reference, (len(reference), 2), np.float64, "The reference shape")
    if abs(reference).max() > LARGEST_FRAME:
        raise ValueError(f"The model's frame is past the limit of {LARGEST_FRAME} pixels.")


def triangulate(points: Array) -> Array:
    """Delaunay triangles (count, 3) of points (landmarks, 2), without the flat ones."""
    try:
        triangles = scipy.spatial.Delaunay(points).simplices.astype(np.int64)
    except scipy.spatial.QhullError:
        return np.empty((0, 3), np.int64)
    sides = points[triangles[:, 1:]] - points[triangles[:, :1]]
    return triangles[abs(np.linalg.det(sides)) > 1e-9 * object_size(points) ** 2]


def cover(points: Array, triangles: Array, low: Array, high: Array) -> tuple[Array, Array, Array]:
    """The pixels from corner `low` up to `high` that lie in the mesh, sorted by triangle.

    Returns their places (pixels, 2), triangles (pixels,) and barycentric weights (3, pixels).
    """
    owners = np.full(np.maximum(high - low, 0), -1, np.int32)
    weights = np.empty((3, *owners.shape), np.float32)
    _rasterise(np.ascontiguousarray(points[triangles] - low), owners, weights)
    inside = np.flatnonzero(owners >= 0)
    inside = inside[np.argsort(owners.ravel()[inside], kind="stable")]
    places = (
        np.stack(np.unravel_index(inside, owners.shape), axis=1) + low
        if len(inside)
        else np.empty((0, 2), int)
    )
    return places, owners.ravel()[inside], weights.reshape(3, -1)[:, inside]


@dataclass(frozen=True, eq=False)
class MeshWarp:
    """W(x; p) for the whole-number pixels x within `triangles` (count, 3) of `reference` (landmarks, 2)."""

    reference: Array
    triangles: Array
    channels: int

    def __post_init__(self) -> None:
        check_frame(self.reference)
        expect(self.triangles, (len(self.triangles), 3), np.int64, "The mesh")
        if len(self.triangles) > 2 * len(self.reference) or (self.triangles < 0).any():
            raise ValueError("The mesh does not belong to these landmarks.")

    @cached_property
    def pixels(self) -> tuple[Array, Array, Array]:
        """What `cover` says of the reference shape."""
        low, high = np.floor(self.reference.min(axis=0)), np.ceil(self.reference.max(axis=0)) + 1
        return cover(self.reference, self.triangles, low.astype(int), high.astype(int))

    @cached_property
    def grid(self) -> SampleGrid:
        places, owners, weights = self.pixels
        return SampleGrid.of_cells(
            len(self.reference), self.triangles, owners, weights, places, self.channels
        )

    @property
    def places(self) -> Array:
        """Where each cell lies in the reference frame, (cells, 2)."""
        return self.pixels[0]

    def windows(self, shape: Array, moving: bool = True) -> tuple[Array, tuple[int, int]]:
        """The corners (1, 2) and size of what must be read to sample near `shape`."""
        if not moving:
            low = np.floor(shape.min(axis=0)) - 1
            return low[None], tuple((shape.max(axis=0) - low + 3).astype(int).tolist())
        return self._window_with_margin

    @cached_property
    def _window_with_margin(self) -> tuple[Array, tuple[int, int]]:
        margin = _MARGIN * object_size(self.reference)
        return self.windows(np.array([self.reference.min(0) - margin, self.reference.max(0) + margin]), False)

    def sample(self, values: Array, corners: Array, items: Array, shapes: Array) -> Array:
        """I(W(x; p)) as (count, N), from windows `values[items]` (1, rows, columns, channels)."""
        return _sample(values, corners, items, shapes, self.triangles, *self._cells)

    @cached_property
    def _cells(self) -> tuple[Array, Array]:
        _, owners, weights = self.pixels
        return np.searchsorted(owners, np.arange(len(self.triangles) + 1)), np.ascontiguousarray(weights)

    def carry(self, shapes: Array, moves: Array) -> Array:
        """Moves (count, landmarks, 2) of the reference, as the warps to `shapes` show them.

        This composes two warps as Matthews and Baker do: each landmark goes through the affine maps
        of the triangles that meet at it, and the results are averaged, here by area.
        """
        return _carry(shapes, moves, self.triangles, *self._slopes)

    @cached_property
    def _slopes(self) -> tuple[Array, Array]:
        sides = self.reference[self.triangles[:, 1:]] - self.reference[self.triangles[:, :1]]
        return np.linalg.inv(sides), abs(np.linalg.det(sides))


@kernel
def _rasterise(corners: Array, owners: Array, weights: Array) -> None:
    height, width = owners.shape
    for triangle in range(len(corners)):
        (r0, c0), (r1, c1), (r2, c2) = corners[triangle]
        area = (r1 - r0) * (c2 - c0) - (r2 - r0) * (c1 - c0)
        if not abs(area) > 1e-12:
            continue
        for row in range(int(max(min(r0, r1, r2), 0)), int(min(max(r0, r1, r2) + 1, height))):
            for column in range(int(max(min(c0, c1, c2), 0)), int(min(max(c0, c1, c2) + 1, width))):
                second = ((row - r0) * (c2 - c0) - (r2 - r0) * (column - c0)) / area
                third = ((r1 - r0) * (column - c0) - (row - r0) * (c1 - c0)) / area
                if min(second, third, 1 - second - third) > -1e-9:
                    owners[row, column] = triangle
                    weights[0, row, column] = 1 - second - third
                    weights[1, row, column], weights[2, row, column] = second, third


@kernel
def _sample(
    values: Array,
    corners: Array,
    items: Array,
    shapes: Array,
    triangles: Array,
    bounds: Array,
    weights: Array,
) -> Array:
    cells, channels = weights.shape[1], values.shape[4]
    samples = np.empty((len(items), cells * channels), np.float32)
    places, index = np.empty((2, cells), np.float32), np.empty(cells, np.uint32)
    second, third = weights[1], weights[2]
    for slot, item in enumerate(items):
        for channel in range(channels):
            for axis in range(2):
                place = places[axis]
                for triangle in range(len(triangles)):
                    start = shapes[slot, triangles[triangle, 0], axis]
                    along = float32(shapes[slot, triangles[triangle, 1], axis] - start)
                    other = float32(shapes[slot, triangles[triangle, 2], axis] - start)
                    origin = float32(start - corners[item, 0, axis])
                    for k in range(uint64(bounds[triangle]), uint64(bounds[triangle + 1])):
                        place[k] = origin + along * second[k] + other * third[k]
            if channels == 1:
                plane = values[item].reshape(values.shape[2:4])
                interpolate(plane, places[0], places[1], index, samples[slot])
            else:
                plane, found = values[item, 0, :, :, channel].copy(), np.empty(cells, np.float32)
                interpolate(plane, places[0], places[1], index, found)
                for k in range(cells):  # Assigning to a slice would take four times as long to compile.
                    samples[slot, k * channels + channel] = found[k]
    return samples


@kernel
def _carry(shapes: Array, moves: Array, triangles: Array, slopes: Array, areas: Array) -> Array:
    # A landmark that no triangle holds keeps its own move.
    carried, shares = moves * 1e-12, np.full(shapes.shape[1], 1e-12)
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle]
        for vertex in (a, b, c):
            shares[vertex] += areas[triangle]
            for item in range(len(shapes)):
                down, across = moves[item, vertex]
                second = down * slopes[triangle, 0, 0] + across * slopes[triangle, 1, 0]
                third = down * slopes[triangle, 0, 1] + across * slopes[triangle, 1, 1]
                for axis in range(2):
                    start = shapes[item, a, axis]
                    move = second * (shapes[item, b, axis] - start) + third * (shapes[item, c, axis] - start)
                    carried[item, vertex, axis] += areas[triangle] * move
    return carried / shares.reshape(-1, 1)
