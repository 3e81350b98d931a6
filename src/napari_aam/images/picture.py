"""PNG, JPEG, BMP and their like."""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from napari_aam.core.arrays import Array
from napari_aam.images.info import ImageInfo

_KINDS = ("JPEG", "PNG", "BMP", "PPM", "WEBP", "GIF")
_CONVERTED = {"1": "L", "LA": "L", "P": "RGB", "PA": "RGB", "CMYK": "RGB", "YCbCr": "RGB"}


class Picture:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._image = image = Image.open(path, formats=_KINDS)
        self._mode = _CONVERTED.get(image.mode, image.mode)
        # Asking a PNG for a tag that it lacks would decode it.
        tag = image.getexif().get(ExifTags.Base.Orientation) if "exif" in image.info else 1
        self.info = ImageInfo(
            (image.height, image.width),
            Image.getmodebands(self._mode),
            orientation=tag if isinstance(tag, int) and 1 <= tag <= 8 else 1,
        )

    def allow_shrinking(self, side: int) -> None:
        """Let a JPEG decode at a fraction of its size, no less than `side` along its longer edge."""
        share = side / max(self.info.size)
        self._image.draft(None, (int(self._image.width * share) + 1, int(self._image.height * share) + 1))

    def read(self, frame: int) -> Array:
        image = self._image
        if image.format == "PNG" and image.mode in ("RGB", "RGBA") and ";16" in str(image.tile[0].args):
            # Pillow would keep only the upper byte, which leaves 4 bits of a 12-bit camera's range.
            from imagecodecs import png_decode

            return png_decode(self._path.read_bytes())
        return np.array(image if image.mode == self._mode else image.convert(self._mode))

    def close(self) -> None:
        self._image.close()
