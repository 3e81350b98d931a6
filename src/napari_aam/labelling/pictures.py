"""Pixels for the screen: the last few images in full, and any image as a thumbnail."""

import math
import threading
from collections import OrderedDict
from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np
from PIL import Image

from napari_aam.core.arrays import Array
from napari_aam.core.files import PathLike, stamp
from napari_aam.core.progress import report
from napari_aam.images.display import displayable, to_rgb, visible_range
from napari_aam.images.held import shared_image
from napari_aam.images.orientation import transformed, upright_affine, upright_pixels, upright_size
from napari_aam.images.reading import image_info, read_thumbnail, upright_affine_of

_KEPT = 3  # The previous image, this one and the next.


class StoredImage(NamedTuple):
    """An image's `pixels` as stored, and the matrix (3, 3) that shows them `upright`."""

    pixels: Array
    upright: Array


class ImageCache:
    """Reads one image at a time, from any thread, so that leafing fast through a folder piles nothing up."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple, StoredImage] = OrderedDict()
        self._reading = threading.Lock()

    def peek(self, source: PathLike) -> StoredImage | None:
        return self._kept.get(stamp(source))

    def read(self, source: PathLike) -> StoredImage:
        with self._reading:
            report("Reading the image")
            if (name := stamp(source)) not in self._kept:
                self._kept[name] = StoredImage(shared_image(source), upright_affine_of(source))
            self._kept.move_to_end(name)
            while len(self._kept) > _KEPT:
                self._kept.popitem(last=False)
            return self._kept[name]


class Thumbnail(NamedTuple):
    """Bytes (rows, columns, 3) that show an image `upright`, from `origin` on, at `zoom` times its size."""

    pixels: Array
    origin: Array
    zoom: Array
    upright: Array

    def locate(self, points: Array) -> Array:
        """Where `points` of the image are, measured from the thumbnail's corner."""
        return (transformed(points, self.upright) - self.origin + 0.5) * self.zoom


def shrunk_image(source: PathLike, side: float) -> Array:
    """The image, halved as often as leaves `side` pixels on its longer edge. It must not be changed.

    The last is kept, so that a scan is not decoded again for each of its objects.
    """
    longest = max(image_info(source).size)
    halvings = max(math.floor(math.log2(longest / side)), 0)
    return _shrunk_image(cast(Hashable, source), stamp(source), longest >> halvings)


@lru_cache(maxsize=1)
def _shrunk_image(source: PathLike, version: tuple, side: int) -> Array:
    return read_thumbnail(source, side)[0]


def thumbnail(source: PathLike, side: int, around: Array | None = None) -> Thumbnail:
    """The image, or the part of it around a shape, with `side` pixels on its longer side."""
    around = None if around is None or np.isfinite(around).all(axis=1).sum() < 3 else around
    tag = (info := image_info(source)).orientation
    # The smaller an object is in its image, the less that can be shrunk.
    extent = None if around is None else max(np.ptp(around[np.isfinite(around[:, 0])], axis=0).max(), side)
    times = 1 if extent is None else max(max(info.size) / extent, 1)
    pixels, size = upright_pixels(shrunk_image(source, times * side), tag), upright_size(info.size, tag)
    upright = upright_affine(info.size, tag)
    shrunk = np.array(pixels.shape[:2])
    factor = shrunk / size
    start, end = np.zeros(2, int), shrunk
    if around is not None:
        around = transformed(around, upright)
        low, high = np.nanmin(around, axis=0) * factor, np.nanmax(around, axis=0) * factor
        margin = 0.12 * (high - low).max() + 4
        start = np.clip(low - margin, 0, shrunk - 1).astype(int)
        end = np.clip(high + margin, start + 1, shrunk).astype(int)
    part = displayable(pixels[start[0] : end[0], start[1] : end[1]])
    rows, columns = np.maximum(np.rint((end - start) * side / (end - start).max()), 1).astype(int)
    small = Image.fromarray(to_rgb(part, visible_range(part))).resize((columns, rows))
    return Thumbnail(np.asarray(small), start / factor, factor * (rows, columns) / (end - start), upright)
