"""Image files as arrays."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import imageio.v3 as iio
import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.files import PathLike

ImageSource: TypeAlias = Array | PathLike


@dataclass(frozen=True)
class ImageFile:
    """A path with a choice of channel, counted from 0. It goes wherever the path of an image does."""

    path: PathLike
    channel: int | None = None

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    __str__ = __fspath__


def read_image(path: PathLike, channel: int | None = None) -> Array:
    """The stored pixels, (rows, columns) or (rows, columns, channels), in the file's own type."""
    if channel is None and isinstance(path, ImageFile):
        channel = path.channel
    try:
        pixels = iio.imread(Path(path))
    except Exception as error:
        raise OSError(f"Cannot read {path} as an image: {error}") from error
    return pixels if channel is None or pixels.ndim == 2 else pixels[..., channel]


def pixels_of(source: ImageSource) -> Array:
    """The pixels of an image that is given as a path or as an array."""
    return read_image(source) if isinstance(source, str | os.PathLike) else np.asarray(source)


@dataclass(frozen=True)
class ImageInfo:
    """What an image's header says. `scale` is `unit`s per pixel; `orientation` is the EXIF tag."""

    size: tuple[int, int]
    channels: int = 1
    scale: float | None = None
    unit: str | None = None
    orientation: int = 1


def image_info(path: PathLike) -> ImageInfo:
    """Size as (rows, columns), channels and pixel size, without decoding the pixels."""
    shape = iio.improps(Path(path)).shape
    return ImageInfo((shape[0], shape[1]), shape[2] if len(shape) > 2 else 1)
