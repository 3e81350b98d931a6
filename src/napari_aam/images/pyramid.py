"""An image pyramid, for sampling windows at any position, angle and scale."""

import math
import zlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
from numba import float32, uint64

from napari_aam.core.arrays import Array
from napari_aam.core.compiled import kernel
from napari_aam.core.files import is_path, name_of
from napari_aam.images.bilinear import clamp, interpolate
from napari_aam.images.reading import ImageFile, ImageSource, pixels_of

LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)
# Each channel that is read as a mix of the image's, by whether the image and the reading are in colour.
_MIXINGS = {
    (True, True): np.eye(3, dtype=np.float32),
    (True, False): LUMINANCE[None],
    (False, True): np.array([[1, 0, 0]] * 3, np.float32),
    (False, False): np.array([[1, 0, 0]], np.float32),
}
# A larger crop is first read at a coarser octave, which aliases a little but bounds the cost.
_CROP_PIXELS = 1 << 20
RANGE_GRID = 48  # Rows and columns sampled for the intensity range. More are slower, but miss fewer extremes.
_TRIM_ONE_IN = 1000  # Of those samples, at each end. Trimming ignores hot pixels, and also small highlights.
_BAND_PIXELS = 1024  # A window is resampled in bands of this many, which stay in the nearest cache.
_IDENTITY_GRID = 256  # Images are the same if they agree on a grid of at least this many pixels each way.


class Pyramid:
    """An image at successive halvings (octaves), built on demand for the region that is sampled.

    The image's own range, `low` to `high`, is scaled to 0..1, so bit depth and exposure do not change a fit.
    """

    def __init__(self, pixels: Array, name: str = "The image") -> None:
        self.pixels = _checked(pixels, name)
        self.shape: tuple[int, int] = (pixels.shape[0], pixels.shape[1])
        self.colour = self.pixels.shape[2] >= 3
        self.low, self.high = _intensity_range(self.pixels)
        self._crops: dict[bool, _Crop] = {}

    @property
    def nbytes(self) -> int:
        return self.pixels.nbytes

    @property
    def identity(self) -> Hashable:
        """What two copies of one image share."""
        down, across = (max(side // _IDENTITY_GRID, 1) for side in self.shape)
        return self.shape, zlib.crc32(np.ascontiguousarray(self.pixels[::down, ::across]).data)

    def windows(self, matrix: Array, corners: Array, shape: tuple[int, int], colour: bool = False) -> Array:
        """Resample windows of one `shape`, smoothed to their scale: (windows, channels, *shape) float32.

        Pixel (r, c) of window w lies at ``matrix @ (corners[w, 0] + r, corners[w, 1] + c, 1)``.
        Beyond the image its border is repeated.
        """
        octave = max(0, math.floor(math.log2(math.hypot(matrix[0, 0], matrix[1, 0])) + 0.5))
        bounds = window_bounds(matrix, corners, shape, self.shape)
        crop = self._crops.get(colour)
        if crop is None or not crop.covers(bounds, octave):
            crop = self._crops[colour] = _Crop(self, bounds, octave, colour)
        return _resample(crop.octave(octave), crop.bounds[:2], 2**octave, matrix, corners, shape)


@dataclass(frozen=True)
class PreparedFile(ImageFile):
    """An image file with a quicker way to open it than to decode it whole."""

    prepare: Callable[[], Pyramid] = field(kw_only=True)


def open_image(source: ImageSource, name: str = "The image") -> Pyramid:
    """Read an image. Errors call it by its path or, where it has none, by `name`."""
    if isinstance(source, PreparedFile):
        return source.prepare()
    return Pyramid(pixels_of(source), name_of(source, name))


def opened_once(source: ImageSource) -> ImageSource:
    """`source` as one that keeps its pixels after it is first opened."""
    if not is_path(source):
        return source
    return PreparedFile(source, prepare=cache(partial(open_image, source)))


class _Crop:
    """A region at successive halvings, each (channels, rows, columns)."""

    def __init__(self, image: Pyramid, bounds: tuple[int, int, int, int], octave: int, colour: bool) -> None:
        top, left, bottom, right = bounds
        margin = (bottom - top + right - left) // 16 + 2 ** (octave + 1)
        top, left = max(top - margin, 0), max(left - margin, 0)
        bottom, right = min(bottom + margin, image.shape[0]), min(right + margin, image.shape[1])
        self.bounds = (top, left, bottom, right)
        excess = (bottom - top) * (right - left) / _CROP_PIXELS
        self._first = min(octave, max(0, math.ceil(math.log2(excess) / 2)))
        region, offset, gain = image.pixels[top:bottom, left:right], image.low, 1 / (image.high - image.low)
        first_column = 0
        if region.dtype not in (np.uint8, np.uint16):
            # Scaling before rounding to float32 keeps a narrow range that lies far from zero.
            region, offset, gain = ((region - offset) * gain).astype(np.float32), 0.0, 1.0
        elif image.pixels.flags.c_contiguous:
            region, first_column = image.pixels[top:bottom], left  # Whole rows need no copy.
        region = np.ascontiguousarray(region).view()
        region.flags.writeable = False  # One compiled version then serves writable and read-only images.
        columns, mixing = (first_column, first_column + right - left), _MIXINGS[image.colour, colour]
        self._octaves = [
            _shrink(region, *columns, 2**self._first, mixing, np.float32(offset), np.float32(gain))
        ]

    def covers(self, bounds: tuple[int, int, int, int], octave: int) -> bool:
        top, left, bottom, right = self.bounds
        inside = top <= bounds[0] and left <= bounds[1] and bounds[2] <= bottom and bounds[3] <= right
        return inside and octave >= self._first

    def octave(self, octave: int) -> Array:
        while self._first + len(self._octaves) <= octave:
            self._octaves.append(_halve(self._octaves[-1]))
        return self._octaves[octave - self._first]


def _checked(pixels: Array, name: str) -> Array:
    if pixels.dtype.kind not in "buif":
        raise ValueError(f"{name} holds {pixels.dtype} values, not pixels.")
    if pixels.ndim not in (2, 3) or (pixels.ndim == 3 and not 1 <= pixels.shape[2] <= 4):
        raise ValueError(
            f"{name} has shape {pixels.shape}. Give one image: (rows, columns), or with 1 to 4 channels last."
        )
    if min(pixels.shape[:2]) < 2:
        raise ValueError(f"{name} is only {pixels.shape[0]} by {pixels.shape[1]} pixels.")
    if pixels.dtype.kind == "f" and not (np.isfinite(pixels.min()) and np.isfinite(pixels.max())):
        row, column = np.argwhere(~np.isfinite(pixels))[0][:2]
        raise ValueError(f"{name} has NaN or infinite pixels, first at row {row}, column {column}.")
    return pixels if pixels.ndim == 3 else pixels[..., None]


def _intensity_range(pixels: Array) -> tuple[float, float]:
    """The darkest and brightest values on a coarse grid, less a few that may be dust or hot pixels."""
    channels = pixels[..., : 3 if pixels.shape[2] >= 3 else 1]
    grid = channels[:: -(-len(pixels) // RANGE_GRID), :: -(-pixels.shape[1] // RANGE_GRID)]
    values = np.sort(grid.astype(np.float64 if grid.itemsize > 2 else np.float32), axis=None)
    trim = len(values) // _TRIM_ONE_IN
    low, high = float(values[trim]), float(values[-1 - trim])
    if low == high:
        low, high = float(channels.min()), float(channels.max())
    return low, high if high > low else low + max(1.0, abs(low))


@kernel
def window_bounds(
    matrix: Array, corners: Array, shape: tuple[int, int], size: tuple[int, int]
) -> tuple[int, ...]:
    """(top, left, bottom, right) of the pixels that the windows touch; never empty."""
    low, high = np.empty(2, np.int64), np.empty(2, np.int64)
    for axis in range(2):
        least, most = np.inf, -np.inf
        for window in range(len(corners)):
            at = matrix[axis, 0] * corners[window, 0] + matrix[axis, 1] * corners[window, 1] + matrix[axis, 2]
            least, most = min(least, at), max(most, at)
        down, across = matrix[axis, 0] * shape[0], matrix[axis, 1] * shape[1]
        low[axis] = clamp(least + min(down, 0.0) + min(across, 0.0), size[axis] - 2.0)
        high[axis] = clamp(most + max(down, 0.0) + max(across, 0.0), size[axis] - 2.0) + 2
    return low[0], low[1], high[0], high[1]


@kernel
def _shrink(
    region: Array, left: int, right: int, block: int, mixing: Array, offset: float, gain: float
) -> Array:
    """Mix the channels of `region[:, left:right]` (rows, columns, channels) and average blocks of pixels."""
    (rows, width, depth), columns, flat = region.shape, right - left, region.reshape(-1)
    result = np.empty((len(mixing), max(rows // block, 2), max(columns // block, 2)), np.float32)
    line = np.empty(columns, np.float32)
    # Only four rows of a tall block are read, since the time goes into reading memory.
    skip = max(block // 4, 1)
    scale, shift = gain * float32(skip) / float32(block * block), offset * gain
    for channel in range(len(mixing)):
        red, green, blue = mixing[channel, 0], mixing[channel, 1], mixing[channel, 2]
        for row in range(result.shape[1]):
            line[:] = 0
            for step in range(skip // 2, block, skip):
                source = flat[(min(row * block + step, rows - 1) * width + left) * depth :]
                if depth == 1:
                    for c in range(columns):
                        line[c] += float32(source[c])
                elif depth == 3:
                    for c in range(columns):
                        at = uint64(3 * c)
                        line[c] += (
                            red * float32(source[at])
                            + green * float32(source[at + uint64(1)])
                            + blue * float32(source[at + uint64(2)])
                        )
                else:
                    for c in range(columns):
                        for part in range(3 if depth == 4 else 1):
                            line[c] += mixing[channel, part] * float32(source[depth * c + part])
            target = result[channel, row]
            if block == 1:
                for c in range(columns):
                    target[c] = line[c] * scale - shift
            else:
                for c in range(len(target)):
                    total = float32(0)
                    for step in range(block):
                        total += line[min(c * block + step, columns - 1)]
                    target[c] = total * scale - shift
    return result


@kernel
def _halve(source: Array) -> Array:
    """The next octave, through the binomial filter 1 3 3 1."""
    channels, rows, columns = source.shape
    result = np.empty((channels, max(rows // 2, 2), max(columns // 2, 2)), np.float32)
    line = np.empty(columns + 4, np.float32)
    inner = line[1:]
    three = float32(3)
    for channel in range(channels):
        for row in range(result.shape[1]):
            a, b = source[channel, max(2 * row - 1, 0)], source[channel, min(2 * row, rows - 1)]
            c, d = source[channel, min(2 * row + 1, rows - 1)], source[channel, min(2 * row + 2, rows - 1)]
            for k in range(columns):
                inner[k] = a[k] + d[k] + three * (b[k] + c[k])
            line[0] = line[1]
            line[columns + 1 :] = line[columns]
            target = result[channel, row]
            for k in range(len(target)):
                at = uint64(2 * k)
                middle = line[at + uint64(1)] + line[at + uint64(2)]
                target[k] = (line[at] + line[at + uint64(3)] + three * middle) * float32(1 / 64)
    return result


@kernel
def _resample(
    source: Array,
    origin: tuple[int, int],
    spacing: int,
    to_image: Array,
    corners: Array,
    shape: tuple[int, int],
) -> Array:
    """The windows, from an octave whose pixels are blocks of `spacing` of the image's, from `origin` on."""
    (height, width), matrix = shape, np.empty((2, 3))
    for axis in range(2):
        matrix[axis, 0], matrix[axis, 1] = to_image[axis, 0] / spacing, to_image[axis, 1] / spacing
        matrix[axis, 2] = (to_image[axis, 2] - origin[axis] - (spacing - 1) / 2) / spacing
    windows = np.empty((len(corners), len(source), height, width), np.float32)
    band = max(1, min(_BAND_PIXELS // width, height))
    down, across = np.empty(band * width, np.float32), np.empty(band * width, np.float32)
    for r in range(band):
        for c in range(width):
            down[r * width + c] = matrix[0, 0] * r + matrix[0, 1] * c
            across[r * width + c] = matrix[1, 0] * r + matrix[1, 1] * c
    rows, columns, index = np.empty_like(down), np.empty_like(down), np.empty(len(down), np.uint32)
    for window in range(len(corners)):
        for channel in range(len(source)):
            for first in range(0, height, band):
                values = windows[window, channel].reshape(-1)[first * width : (first + band) * width]
                top, left = corners[window, 0] + first, corners[window, 1]
                row = float32(matrix[0, 0] * top + matrix[0, 1] * left + matrix[0, 2])
                column = float32(matrix[1, 0] * top + matrix[1, 1] * left + matrix[1, 2])
                for k in range(len(values)):
                    rows[k], columns[k] = row + down[k], column + across[k]
                interpolate(source[channel], rows, columns, index, values)
    return windows
