"""Patch experts: for each landmark, a response map of how much every nearby position looks like it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import uint64

from napari_aam.core.arrays import Array, expect
from napari_aam.core.compiled import kernel
from napari_aam.core.tiles import (
    LANES,
    ROWS,
    add_column_sums,
    column_at,
    multiply_add,
    put_tile,
    row_at,
    tile_at,
    zero_tile,
)
from napari_aam.images.pyramid import Pyramid
from napari_aam.model.features import feature_windows
from napari_aam.model.patches import cut_patches
from napari_aam.model.procrustes import Similarity

# Cells across a patch. Larger patches are more distinctive, but slower, and deform with the object.
# Stored filters have this size, so a change needs a new version of the model file.
SIDE = 7
# Cells that a response map extends to each side. More corrects larger errors, and meets more false peaks.
REACH = 4
# One window is read for all landmarks if its area is below this share of theirs. It trades cutting patches
# out against computing features twice.
_SHARED_WINDOW_AREA = 0.8
_ONLY = np.zeros(1, np.int64)


def windows_around(image: Pyramid, pose: Similarity, points: Array, size: float, span: int) -> Array:
    """Orientation features (points, span, span, 8), in cells of 1 / `size` of the frame that `pose` maps."""
    matrix = Similarity(pose.factor / size, pose.shift, pose.mirrored).matrix
    places = points * size
    low, rows, columns = _window_over(places, span)
    if not (rows + 4) * (columns + 4) <= _SHARED_WINDOW_AREA * len(points) * (span + 4) ** 2:
        return feature_windows(image, "orientation", matrix, places - (span - 1) / 2, (span, span))
    # Where the windows overlap, it is cheaper to cut them from one.
    whole = feature_windows(image, "orientation", matrix, low, (int(rows), int(columns)))
    return cut_patches(whole[None], low[None], _ONLY, places[None], span).reshape(-1, span, span, 8)


@kernel
def _window_over(places: Array, span: int) -> tuple[Array, float, float]:
    """The corner (1, 2), rows and columns of one window that holds those around all of `places`."""
    low, sides = np.empty((1, 2)), np.empty(2)
    for axis in range(2):
        least, most = np.inf, -np.inf
        for place in range(len(places)):
            least, most = min(least, places[place, axis]), max(most, places[place, axis])
        low[0, axis], sides[axis] = least - (span - 1) / 2, abs(most - least) + span + 1
    return low, sides[0], sides[1]


@dataclass(frozen=True, eq=False)
class Experts:
    """The experts of all landmarks at one scale, at which the object is `size` cells across.

    `filters` is (landmarks, 1 + modes, SIDE, SIDE, 8) and `offsets` (landmarks, 1 + modes). A position's
    log-likelihood is the first filter's response plus the squares of the others', which stand for the
    ways in which the landmark's appearance varies. `spreads` (landmarks,) is the standard deviation of the
    first filter's response on background.
    """

    size: float
    filters: Array
    offsets: Array
    spreads: Array

    def __post_init__(self) -> None:
        expect(self.filters, (*self.offsets.shape, SIDE, SIDE, 8), np.float32, "The experts")
        expect(
            self.offsets,
            (len(self.spreads), max(self.offsets.shape[1], 1)),
            np.float32,
            "The experts' offsets",
        )
        if not 4 <= self.size <= 1000:
            raise ValueError("The experts' scale is out of range.")

    def maps(self, image: Pyramid, pose: Similarity, points: Array) -> tuple[Array, Array]:
        """Log-likelihoods within REACH cells of `points`, (landmarks, P, P); and the matches there.

        A match is the first filter's response in standard deviations of the background's.
        """
        windows = windows_around(image, pose, points, self.size, SIDE + 2 * REACH)
        responses = correlate(windows, self.filters) - self.offsets[..., None, None]
        varied = np.einsum("lkrc,lkrc->lrc", responses[:, 1:], responses[:, 1:])
        return responses[:, 0] + varied, responses[:, 0] * self._inverse_spreads

    def match(self, image: Pyramid, pose: Similarity, points: Array) -> float:
        """The mean match exactly at `points` (landmarks, 2), which is far quicker than their `maps`."""
        patches = windows_around(image, pose, points, self.size, SIDE)
        responses = np.einsum("lrck,lrck->l", patches, self.filters[:, 0]) - self.offsets[:, 0]
        return float(responses @ self._inverse_spreads.ravel()) / len(points)

    @cached_property
    def _inverse_spreads(self) -> Array:
        return (1 / np.maximum(self.spreads, 1e-6)).astype(np.float32)[:, None, None]


@kernel
def correlate(windows: Array, filters: Array) -> Array:
    """Each window (rows, columns, 8) against its own filters (count, height, width, 8), wherever they fit.

    With the channels apart and the rows end to end, a filter cell is one long loop over all positions.
    """
    count, rows, columns, _ = windows.shape
    number, height, width = filters.shape[1:4]
    down, across = rows - height + 1, columns - width + 1
    stride = columns if number == 1 else across
    length = (down - 1) * stride + across
    planes = np.zeros((8, rows * columns + 3 * LANES), np.float32)
    shifted = np.zeros((8 * width, rows * across + 4 * LANES if number > 1 else 0), np.float32)
    totals = np.empty((number, length + 3 * LANES), np.float32)
    responses = np.empty((count, number, down, across), np.float32)
    for window in range(count):
        source = windows[window].reshape(-1, 8)
        for cell in range(uint64(rows * columns)):
            for channel in range(8):
                planes[channel, cell] = source[cell, channel]
        if number == 1:
            _correlate_one(planes, columns, filters[window, 0], length, totals)
        else:
            # A copy for each column of the filters leaves out the positions at which they would not fit.
            for first in range(0, 8 * width, ROWS):
                for row in range(rows):
                    for column in range(0, across, LANES):
                        tile = tile_at(planes, first % 8, row * columns + column + first // 8)
                        put_tile(shifted, first, row * across + column, tile)
            _correlate_several(shifted, across, filters[window], length, totals)
        for index in range(number):
            for row in range(down):
                for column in range(uint64(across)):
                    responses[window, index, row, column] = totals[index, uint64(row * stride) + column]
    return responses


@kernel
def _correlate_several(shifted: Array, across: int, filters: Array, length: int, totals: Array) -> None:
    """Fill `length` positions of `totals`. A tile holds filters by positions, which share each load."""
    number, height = filters.shape[:2]
    weights = filters.reshape(number, -1)
    for first in range(0, number, ROWS):
        for start in range(0, length, 3 * LANES):
            a = b = c = zero_tile()
            for row in range(height):
                at = start + row * across
                for plane in range(len(shifted)):
                    weight = column_at(weights, first, row * len(shifted) + plane)
                    a = multiply_add(weight, row_at(shifted, plane, at), a)
                    b = multiply_add(weight, row_at(shifted, plane, at + LANES), b)
                    c = multiply_add(weight, row_at(shifted, plane, at + 2 * LANES), c)
            put_tile(totals, first, start, a)
            put_tile(totals, first, start + LANES, b)
            put_tile(totals, first, start + 2 * LANES, c)


@kernel
def _correlate_one(planes: Array, columns: int, cells: Array, length: int, totals: Array) -> None:
    """The same for one filter's `cells` (height, width, 8). Here a tile holds channels by positions."""
    height, width, _ = cells.shape
    weights = cells.reshape(-1, 1)
    totals[:] = 0
    for channel in range(0, 8, ROWS):
        for start in range(0, length, 2 * LANES):
            a = b = zero_tile()
            for row in range(height):
                for column in range(width):
                    at = start + row * columns + column
                    weight = column_at(weights, 8 * (row * width + column) + channel, 0)
                    a = multiply_add(weight, tile_at(planes, channel, at), a)
                    b = multiply_add(weight, tile_at(planes, channel, at + LANES), b)
            add_column_sums(totals, 0, start, a)
            add_column_sums(totals, 0, start + LANES, b)
