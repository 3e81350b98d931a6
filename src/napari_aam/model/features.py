"""What is compared between model and image: grey levels, colours or gradient orientations.

Orientation features are locally normalised histograms (N. Dalal and B. Triggs, "Histograms of oriented
gradients for human detection", CVPR 2005), square-rooted as in R. Arandjelovic and A. Zisserman, "Three
things everyone should know to improve object retrieval", CVPR 2012.
"""

import numpy as np
from numba import float32, uint64

from napari_aam.core.arrays import Array
from napari_aam.core.compiled import kernel
from napari_aam.images.pyramid import Pyramid

CHANNELS = {"grey": 1, "colour": 3, "orientation": 8}
# How many image pixels, each way, one cell of features stands for.
CELL = {"grey": 1, "colour": 1, "orientation": 2}
# Added to the local gradient strength before dividing by it, as a share of the image's range per pixel.
# More suppresses noise in flat regions, and also faint edges.
_NOISE_FLOOR = 0.015
_TO_PIXELS = np.array([[0.5, 0.5, 1]] * 2)


def feature_windows(
    image: Pyramid, kind: str, matrix: Array, corners: Array, shape: tuple[int, int]
) -> Array:
    """Features (windows, *shape, channels) float32.

    Cell (r, c) of window w lies at ``matrix @ (corners[w, 0] + r, corners[w, 1] + c, 1)`` in the image.
    """
    if kind != "orientation":
        windows = image.windows(matrix, corners, shape, kind == "colour")
        return np.ascontiguousarray(windows.transpose(0, 2, 3, 1))
    # One more cell each side gives the energy nearby, and two more pixels the pooling and the gradient.
    pixels = image.windows(matrix * _TO_PIXELS, 2.0 * corners - 4.5, (2 * shape[0] + 8, 2 * shape[1] + 8))
    windows = np.empty((len(corners), *shape, 8), np.float32)
    _normalise(_pool(pixels[:, 0]), windows, np.float32(9 * _NOISE_FLOOR))
    return windows


@kernel
def _pool(windows: Array) -> Array:
    """Gradient strength in eight directions and in all, at half resolution: (rows, 9, columns).

    The windows are laid side by side, so that the inner loops are long enough to vectorise.
    """
    count, height, width = windows.shape
    length = count * width
    strip = np.zeros((height, length + 4), np.float32)
    for window in range(count):
        for row in range(height):
            source, target = windows[window, row], strip[row, window * width :]
            for k in range(width):
                target[k] = source[k]
    cells = np.zeros((height // 2 - 2, 9, length // 2), np.float32)
    recent, line = np.empty((4, 8, length + 2), np.float32), np.empty(length + 2, np.float32)
    three = float32(3)
    for row in range(len(cells)):
        for pixel in range(2 * row + 2 if row else 0, 2 * row + 4):
            _split(strip[pixel, 1:], strip[pixel + 1], strip[pixel + 2, 1:], recent[pixel % 4])
        total = cells[row, 8]
        for channel in range(8):
            a, b = recent[(2 * row) % 4, channel], recent[(2 * row + 1) % 4, channel]
            c, d = recent[(2 * row + 2) % 4, channel], recent[(2 * row + 3) % 4, channel]
            for k in range(len(line)):
                line[k] = a[k] + d[k] + three * (b[k] + c[k])
            pooled = cells[row, channel]
            for k in range(len(pooled)):
                at = uint64(2 * k)
                middle = line[at + uint64(1)] + line[at + uint64(2)]
                pooled[k] = (line[at] + line[at + uint64(3)] + three * middle) * float32(1 / 128)
            for k in range(len(pooled)):
                total[k] += pooled[k]
    return cells


@kernel
def _split(above: Array, line: Array, below: Array, directions: Array) -> None:
    """Share each pixel's gradient between the two nearest of eight directions."""
    zero, root = float32(0), float32(2**0.5)
    for half in range(2):
        sign = float32(1 - 2 * half)
        a, b = directions[4 * half], directions[4 * half + 1]
        c, d = directions[4 * half + 2], directions[4 * half + 3]
        for k in range(len(a)):
            down, across = sign * (below[k] - above[k]), sign * (line[k + 2] - line[k])
            a[k] = max(down - abs(across), zero)
            b[k] = root * max(min(down, across), zero)
            c[k] = max(across - abs(down), zero)
            d[k] = root * max(min(-down, across), zero)


@kernel
def _normalise(cells: Array, windows: Array, floor: float) -> None:
    """Fill `windows` with the root of each direction's share of the strength in the 3 by 3 cells around."""
    count, rows, columns, _ = windows.shape
    length = cells.shape[2] - 2
    nearby, gain = np.empty(length + 2, np.float32), np.empty(length, np.float32)
    shares = np.empty((8, length), np.float32)
    for row in range(rows):
        above, level, below = cells[row, 8], cells[row + 1, 8], cells[row + 2, 8]
        for k in range(len(nearby)):
            nearby[k] = above[k] + level[k] + below[k]
        for k in range(length):
            gain[k] = float32(9) / (nearby[k] + nearby[k + 1] + nearby[k + 2] + floor)
        for channel in range(8):
            source, target = cells[row + 1, channel, 1:], shares[channel]
            for k in range(length):
                target[k] = np.sqrt(source[k] * gain[k])
        for window in range(count):
            target, first = windows[window, row].reshape(-1), uint64(window * (columns + 4))
            for column in range(columns):
                for channel in range(8):
                    target[uint64(8 * column + channel)] = shares[channel, first + uint64(column)]
