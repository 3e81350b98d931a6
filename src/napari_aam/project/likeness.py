"""A small record of an image's pixels, which tells a re-encoding of it from another photograph."""

import hashlib
from typing import NamedTuple, Self

import numpy as np

from napari_aam.core.arrays import Array

_BLOCK = 8  # JPEG keeps the mean brightness of each such square of pixels almost exactly.
_CELLS = 20  # Along each side. More notice smaller changes, and take more room in the project.
_LUMINANCE = np.array([0.299, 0.587, 0.114])  # JPEG's own weights, so that its loss of colour does not count.
# How far a mean may move: in grey levels, and as a share of the image's contrast if that is less.
_MOST_LEVELS, _MOST_SHARE = 2.0, 0.02
# How far the probes may move on average, as a share of the above. Rounding stays below it, and motion not.
_TYPICAL = 0.25
_PROBE = np.dtype([("block", "<u4"), ("mean", "<f2")])


class MeasuredPixels(NamedTuple):
    """An image's `digest`, its `size` as text, and the mean brightness of its `blocks` if it has 8 bits."""

    digest: str
    size: str
    blocks: Array | None

    @classmethod
    def of(cls, pixels: Array) -> Self:
        pixels = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<"))
        digest = hashlib.sha256(f"{pixels.shape} {pixels.dtype.kind}".encode())
        digest.update(pixels.data)
        rows, columns = (side // _BLOCK for side in pixels.shape[:2])
        blocks = None
        if pixels.dtype == np.uint8 and min(rows, columns) > 1:
            whole = pixels[: rows * _BLOCK, : columns * _BLOCK]
            bands = whole.reshape(rows, _BLOCK, -1).sum(axis=1, dtype=np.uint16)
            # Several times as quick as `sum`, which suits only long rows.
            means = np.einsum("rcbk->rck", bands.reshape(rows, columns, _BLOCK, -1)) / _BLOCK**2
            blocks = means[..., :3] @ _LUMINANCE if means.shape[2] in (3, 4) else means.mean(axis=2)
        return cls(digest.hexdigest()[:32], f"{pixels.shape[0]} {pixels.shape[1]}", blocks)


class Likeness(NamedTuple):
    """What is stored of an image. Its `digest` finds the very same pixels, and the rest a lossy copy.

    `cells` are the mean brightness over a coarse grid, in which two frames of a video look alike. So there
    are also `probes`: single blocks, under the landmarks and on each cell's strongest edge, where a movement
    of less than a pixel shows.
    """

    digest: str
    size: str
    cells: bytes
    probes: bytes

    @classmethod
    def of(cls, image: MeasuredPixels, points: Array) -> Self:
        """`points` are the landmarks (points, 2), NaN where missing."""
        if (blocks := image.blocks) is None:
            return cls(image.digest, image.size, b"", b"")
        cells, edges = _cell_of_each(blocks), np.square(np.gradient(blocks)).sum(axis=0).ravel()
        np.maximum.at(peaks := np.zeros(cells[-1] + 1), cells, edges)
        at_peak = np.flatnonzero(edges == peaks[cells])
        strongest = at_peak[np.unique(cells[at_peak], return_index=True)[1]]
        under = (points[np.isfinite(points).all(axis=1)] // _BLOCK).astype(int)
        chosen = np.union1d(strongest, np.ravel_multi_index(tuple(under.T), blocks.shape, mode="clip"))
        probes = np.empty(len(chosen), _PROBE)
        probes["block"], probes["mean"] = chosen, blocks.flat[chosen]
        return cls(image.digest, image.size, _cell_means(blocks).astype("<f2").tobytes(), probes.tobytes())

    def resembles(self, image: MeasuredPixels) -> bool:
        """Whether `image` differs by no more than a lossy format would make it."""
        if image.digest == self.digest:
            return True
        if image.blocks is None or image.size != self.size or not self.probes:
            return False
        probes = np.frombuffer(self.probes, _PROBE)
        tolerance = min(_MOST_LEVELS, _MOST_SHARE * float(np.ptp(probes["mean"])))
        at_probes = abs(image.blocks.flat[probes["block"]] - probes["mean"])
        at_cells = abs(_cell_means(image.blocks) - np.frombuffer(self.cells, "<f2"))
        return bool(max(at_probes.max(), at_cells.max(), at_probes.mean() / _TYPICAL) < tolerance)


def _cell_of_each(blocks: Array) -> Array:
    """The number of the cell that each block is in, flattened."""
    down, across = (np.arange(side) * min(_CELLS, side) // side for side in blocks.shape)
    return (down[:, None] * (across[-1] + 1) + across).ravel()


def _cell_means(blocks: Array) -> Array:
    cells = _cell_of_each(blocks)
    return np.bincount(cells, blocks.ravel()) / np.bincount(cells)
