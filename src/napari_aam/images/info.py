"""What an image file says of itself, and the limits on it."""

import math
from dataclasses import dataclass
from typing import Protocol

from napari_aam.core.arrays import Array

MOST_PIXELS = 175_000_000
MOST_VALUES = 4 * MOST_PIXELS
MOST_FRAMES = 1_000_000


@dataclass(frozen=True)
class ImageInfo:
    """An image's header. `size` is (rows, columns) as stored, `scale` is `unit`s per pixel, and
    `orientation` is the EXIF tag, which is reported but never applied."""

    size: tuple[int, int]
    channels: int = 1
    scale: float | None = None
    unit: str | None = None
    orientation: int = 1
    frames: int = 1

    def __post_init__(self) -> None:
        rows, columns = self.size
        if rows * columns > MOST_PIXELS or rows * columns * self.channels > MOST_VALUES:
            raise ValueError(
                f"{columns} x {rows} pixels in {self.channels} channels is past the limit of "
                f"{MOST_PIXELS // 10**6} megapixels in four channels. Crop or shrink it."
            )
        if self.frames > MOST_FRAMES:
            raise ValueError(f"{self.frames:,} frames are past the limit of {MOST_FRAMES:,}. Split it.")


class Decoder(Protocol):
    """An open image file of one kind."""

    info: ImageInfo

    def read(self, frame: int) -> Array:
        """(rows, columns) or (rows, columns, channels)."""

    def close(self) -> None: ...


def square_pixel(down: float, across: float, unit: str) -> tuple[float | None, str | None]:
    """(scale, unit), or nothing where one number cannot stand for both sides of a pixel."""
    if 0 < across < math.inf and math.isclose(down, across, rel_tol=1e-3):
        return float(across), unit
    return None, None
