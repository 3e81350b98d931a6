"""The patch warp: a square grid of cells that moves with each landmark."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import float32, uint64

from napari_aam.core.arrays import Array
from napari_aam.core.compiled import kernel
from napari_aam.images.bilinear import clamp
from napari_aam.model.mesh import check_frame
from napari_aam.model.sample_grid import SampleGrid

# A window shared by all patches is this many times the mean shape's extent. More leaves room for more
# elongated shapes, and computes more features.
_SHARED_WINDOW_SCALE = 1.3


@dataclass(frozen=True, eq=False)
class PatchWarp:
    """`side` by `side` cells around each landmark of `reference`, free to move `reach` cells in one level."""

    reference: Array
    side: int
    channels: int
    reach: int

    def __post_init__(self) -> None:
        check_frame(self.reference)
        if not (2 <= self.side <= 64 and 1 <= self.reach <= 64):
            raise ValueError("A patch's side and reach are at most 64 cells.")

    @cached_property
    def grid(self) -> SampleGrid:
        count = len(self.reference)
        landmark, row, column = np.indices((count, self.side, self.side)).reshape(3, -1)
        apart = np.stack([landmark * (self.side + 1) + row, column], axis=1)
        vertices, weights = np.arange(count)[:, None], np.ones((1, len(row)))
        return SampleGrid.of_cells(count, vertices, landmark, weights, apart, self.channels)

    @property
    def places(self) -> Array:
        """Where each cell lies in the reference frame, (cells, 2)."""
        grid = np.indices((self.side, self.side)).reshape(2, -1).T - (self.side - 1) / 2
        return np.round(self.reference[:, None] + grid + 1e-6).reshape(-1, 2).astype(int)

    def windows(self, shape: Array, moving: bool = True) -> tuple[Array, tuple[int, int]]:
        """The corners and size of what must be read to sample near `shape`: a window each, or one for all."""
        span = self.side + 2 * (self.reach if moving else 1)
        whole = np.ptp(self.reference, axis=0) * _SHARED_WINDOW_SCALE + span
        if moving and np.prod(whole + 4) < len(shape) * (span + 4) ** 2:
            corner = (shape.min(axis=0) + shape.max(axis=0) - whole) / 2
            return np.round(corner)[None], (int(whole[0]) + 1, int(whole[1]) + 1)
        return shape - (span - 1) / 2, (span, span)

    def sample(self, values: Array, corners: Array, items: Array, shapes: Array) -> Array:
        """I(W(x; p)) as (count, N), from windows `values[items]` (windows, rows, columns, channels)."""
        return cut_patches(values, corners, items, shapes, self.side)

    def carry(self, shapes: Array, moves: Array) -> Array:
        """Patches only translate, so composing two warps adds their moves."""
        return moves


@kernel
def cut_patches(values: Array, corners: Array, items: Array, shapes: Array, side: int) -> Array:
    """Bilinear patches (count, landmarks * side * side * channels), each held inside its window."""
    _, windows, height, width, channels = values.shape
    run, below, beside = uint64(side * channels), uint64(width * channels), uint64(channels)
    samples = np.empty((len(items), shapes.shape[1] * side * side * channels), np.float32)
    for slot, item in enumerate(items):
        target, filled = samples[slot], uint64(0)
        for landmark in range(shapes.shape[1]):
            window = min(landmark, windows - 1)
            source = values[item, window].reshape(-1)
            row = shapes[slot, landmark, 0] - corners[item, window, 0] - (side - 1) / 2
            column = shapes[slot, landmark, 1] - corners[item, window, 1] - (side - 1) / 2
            row, column = clamp(row, height - side - 1e-4), clamp(column, width - side - 1e-4)
            down, across = float32(row - int(row)), float32(column - int(column))
            at = uint64((int(row) * width + int(column)) * channels)
            for _ in range(side):
                for k in range(run):
                    a, b = source[at + k], source[at + k + beside]
                    c, d = source[at + k + below], source[at + k + below + beside]
                    upper, lower = a + across * (b - a), c + across * (d - c)
                    target[filled + k] = upper + down * (lower - upper)
                at += below
                filled += run
    return samples
