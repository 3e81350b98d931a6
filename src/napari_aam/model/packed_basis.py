"""An appearance basis in 16 bits, for the products that every Gauss-Newton step takes with it."""

from typing import NamedTuple, Self

import numpy as np
from numba import float32

from napari_aam.core.arrays import Array
from napari_aam.core.compiled import kernel
from napari_aam.core.tiles import (
    LANES,
    ROWS,
    add_column_sums,
    add_row_sums,
    column_at,
    multiply_add,
    row_at,
    tile_at,
    zero_tile,
)

_BAND = 1024  # Several textures share this many columns of A while those are in the cache.


class PackedBasis(NamedTuple):
    """A' (m, N) is `scales` (m,) times the int16 `values`, whose rows end in at least LANES zeros.

    Reading A is what takes a step's time, and this halves it. The rounding errors are independent, so they
    change a projection by about a millionth of the vector's length.
    """

    values: Array
    scales: Array

    @classmethod
    def of(cls, basis: Array) -> Self:
        scales = np.maximum(abs(basis).max(axis=1), 1e-30) / np.iinfo(np.int16).max
        return cls(_rounded(np.ascontiguousarray(basis), scales), scales)

    def coarsened(self) -> Self:
        """The same in 8 bits, which are read in half the time again and err 258 times as much."""
        step = np.float32(np.iinfo(np.int16).max / np.iinfo(np.int8).max)
        return type(self)(np.rint(self.values / step).astype(np.int8), self.scales * step)

    def project(self, samples: Array) -> Array:
        """A'e (count, m), for `samples` e (count, N)."""
        return project_packed(self.values, self.scales, np.ascontiguousarray(samples, np.float32))

    def synthesise(self, mean: Array, weights: Array) -> Array:
        """The textures `mean` + Ac (count, N), for `weights` c (count, m)."""
        return self.project_and_synthesise(np.zeros((len(weights), len(mean)), np.float32), mean, weights)[1]

    def project_and_synthesise(self, samples: Array, mean: Array, weights: Array) -> tuple[Array, Array]:
        """`project` and `synthesise` in one pass over A, which takes hardly longer than either."""
        return _project_and_synthesise(self.values, self.scales, samples, mean, weights)


@kernel
def _rounded(basis: Array, scales: Array) -> Array:
    values = np.zeros((len(basis), (basis.shape[1] // LANES + 2) * LANES), np.int16)
    for mode in range(len(basis)):
        source, target, gain = basis[mode], values[mode], float32(1) / scales[mode]
        for k in range(len(source)):
            target[k] = np.rint(source[k] * gain)
    return values


@kernel
def project_packed(values: Array, scales: Array, samples: Array) -> Array:
    """`PackedBasis.project`, for other kernels to call."""
    modes, whole = len(values), samples.shape[1] // LANES * LANES
    rest, sums = np.zeros((1, LANES), np.float32), np.zeros((len(samples), modes + ROWS), np.float32)
    for item in range(len(samples)):
        copy_into(rest[0], samples[item, whole:])
        for mode in range(0, modes, ROWS):
            total = multiply_add(tile_at(values, mode, whole), row_at(rest, 0, 0), zero_tile())
            for k in range(0, whole, LANES):
                total = multiply_add(tile_at(values, mode, k), row_at(samples, item, k), total)
            add_row_sums(sums, item, mode, total)
    return sums[:, :modes] * scales


@kernel
def _project_and_synthesise(
    values: Array, scales: Array, samples: Array, mean: Array, weights: Array
) -> tuple[Array, Array]:
    (count, length), modes = samples.shape, len(values)
    sums, textures = np.zeros((count, modes + ROWS), np.float32), np.empty_like(samples)
    scaled = np.zeros((count, modes + ROWS, 1), np.float32)
    for item in range(count):
        for mode in range(modes):
            scaled[item, mode, 0] = weights[item, mode] * scales[mode]
    band = _BAND if count > 1 else values.shape[1]
    sample, texture = np.zeros((1, band), np.float32), np.zeros((1, band), np.float32)
    for first in range(0, length, band):
        width = min(band, length - first)
        for item in range(count):
            copy_into(sample[0], samples[item, first : first + width])
            copy_into(texture[0], mean[first : first + width])
            for mode in range(0, modes, ROWS):
                total, factors = zero_tile(), column_at(scaled[item], mode, 0)
                for k in range(0, width, LANES):
                    tile = tile_at(values, mode, first + k)
                    total = multiply_add(tile, row_at(sample, 0, k), total)
                    add_column_sums(texture, 0, k, multiply_add(tile, factors, zero_tile()))
                add_row_sums(sums, item, mode, total)
            copy_into(textures[item, first:], texture[0, :width])
    return sums[:, :modes] * scales, textures


@kernel
def copy_into(target: Array, source: Array) -> None:
    """Fill the start of `target`. Assigning to a slice does not vectorise."""
    for k in range(len(source)):
        target[k] = source[k]
