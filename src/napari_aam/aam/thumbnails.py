"""Small copies of undisturbed training objects, from which the first robust fit learns their look."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from napari_aam.aam.cleaner import SIZE, Cleaner
from napari_aam.aam.specimens import Specimen, spread
from napari_aam.core.arrays import Array, expect
from napari_aam.images.pyramid import Pyramid

_MOST = 160
_MARGIN = 0.3


@dataclass(frozen=True, eq=False)
class Thumbnails:
    """`pixels` (count, rows, columns, 1 or 3) in 8 bits, with the `shapes` (count, landmarks, 2) on them.

    `order` gives each landmark's twin, if the object is symmetric.
    """

    pixels: Array
    shapes: Array
    order: Array | None

    def __post_init__(self) -> None:
        count, rows, columns, channels = self.pixels.shape
        expect(self.pixels, (max(count, 1), rows, columns, 3 if channels > 1 else 1), np.uint8, "A thumbnail")
        expect(self.shapes, (count, self.shapes.shape[1], 2), np.float64, "The thumbnails' shapes")

    @cached_property
    def cleaner(self) -> Cleaner:
        return Cleaner.train(self.pixels, self.shapes, self.order)


class ThumbnailLearner:
    """Keeps some of the `count` images, but none that `disturbed` picks by number or as a mask."""

    def __init__(self, mean: Array, count: int, disturbed: Any, order: Array | None) -> None:
        usable = _undisturbed(count, disturbed)
        self._images = set(usable[spread(len(usable), _MOST)].tolist())
        self._reference = (mean - mean.min(axis=0) + _MARGIN) * SIZE
        self._frame = tuple(np.ceil(self._reference.max(axis=0) + _MARGIN * SIZE).astype(int).tolist())
        self._order = order
        self._pixels: list[Array] = []
        self._shapes: list[Array] = []

    def add(self, image: Pyramid, specimen: Specimen) -> None:
        if specimen.image in self._images and not specimen.twin:
            pose = specimen.pose(self._reference)
            planes = image.windows(pose.matrix, np.zeros((1, 2)), self._frame, image.colour)[0]
            self._pixels.append((planes.transpose(1, 2, 0) * 255 + 0.5).clip(0, 255).astype(np.uint8))
            self._shapes.append(pose.inverse(specimen.shape))

    def finish(self) -> Thumbnails:
        pixels = np.array(np.broadcast_arrays(*self._pixels))
        grey = (pixels == pixels[..., :1]).all()
        return Thumbnails(pixels[..., :1] if grey else pixels, np.array(self._shapes), self._order)


def _undisturbed(count: int, disturbed: Any) -> Array:
    usable = np.ones(count, bool)
    try:
        usable[np.asarray(list(disturbed)) if len(disturbed) else []] = False
    except (IndexError, TypeError) as error:
        raise ValueError(
            f"disturbed must list image numbers from 0 to {count - 1}, or be a mask of {count} values."
        ) from error
    if not usable.any():
        raise ValueError("Every image is marked as disturbed, but robust fits need one that is not.")
    return np.flatnonzero(usable)
