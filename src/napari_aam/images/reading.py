"""Image files as arrays."""

import os
from pathlib import Path
from typing import TypeAlias

import imageio.v3 as iio
import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.files import PathLike

ImageSource: TypeAlias = Array | PathLike


def read_image(path: PathLike) -> Array:
    """The stored pixels, (rows, columns) or (rows, columns, channels), in the file's own type."""
    try:
        return iio.imread(Path(path))
    except Exception as error:
        raise OSError(f"Cannot read {path} as an image: {error}") from error


def pixels_of(source: ImageSource) -> Array:
    """The pixels of an image that is given as a path or as an array."""
    return read_image(source) if isinstance(source, str | os.PathLike) else np.asarray(source)
