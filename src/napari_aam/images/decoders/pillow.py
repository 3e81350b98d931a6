"""Single images that Pillow reads: PNG, JPEG, BMP, PPM, WebP and GIF."""

import math
import re
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from napari_aam.core.arrays import Array
from napari_aam.images.info import Decoder, ImageInfo, pixel_shape
from napari_aam.images.unread import unread_kind

_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "WEBP", "GIF")
_MODE_CONVERSIONS = {"1": "L", "LA": "L", "P": "RGB", "PA": "RGB", "CMYK": "RGB", "YCbCr": "RGB"}
_BAND_PIXELS = 200_000  # Copied at a time. Larger bands take fewer calls, but more temporary memory.
_LARGE_PIXELS = 4e6  # Below this, importing imagecodecs takes longer than it saves.
_START_OF_SCAN, _END_OF_IMAGE = b"\xff\xda", b"\xff\xd9"  # JPEG's markers.


class PillowDecoder(Decoder):
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._image = image = Image.open(path, formats=_FORMATS)
        except UnidentifiedImageError as error:
            if kind := unread_kind(path):
                raise ValueError(kind.refusal) from error
            raise
        across, down = (
            image.info.get("jfif_density") or image.info.get("aspect") or image.info.get("dpi") or (1, 1)
        )
        self._mode = _MODE_CONVERSIONS.get(image.mode, image.mode)
        # Asking a PNG for a tag that it lacks would decode it.
        tag = image.getexif().get(ExifTags.Base.Orientation) if "exif" in image.info else 1
        self.info = ImageInfo(
            (image.height, image.width),
            Image.getmodebands(self._mode),
            orientation=tag if isinstance(tag, int) and 1 <= tag <= 8 else 1,
            **pixel_shape(float(across), float(down)),  # The more dots across, the taller a pixel.
        )

    def allow_shrinking(self, side: int) -> None:
        share = side / max(self.info.size)
        self._image.draft(None, (int(self._image.width * share) + 1, int(self._image.height * share) + 1))

    def read(self, frame: int) -> Array:
        image = self._image
        if image.format == "PNG" and image.mode in ("RGB", "RGBA") and ";16" in str(image.tile[0].args):
            # Pillow would keep only the upper byte, which leaves 4 bits of a 12-bit camera's range.
            from imagecodecs import png_decode

            return png_decode(self._path.read_bytes())
        if (
            image.format == "PPM"
            and image.mode in ("RGB", "I")
            and (deep := self._read_deep_netpbm()) is not None
        ):
            return deep
        if (photograph := self._read_large_jpeg()) is not None:
            return photograph
        return _as_array(image if image.mode == self._mode else image.convert(self._mode))

    def _read_large_jpeg(self) -> Array | None:
        """The same pixels as Pillow's, decoded straight into an array in two thirds of the time."""
        image = self._image
        large = image.size[::-1] == self.info.size and math.prod(image.size) > _LARGE_PIXELS
        if not (large and image.format in ("JPEG", "MPO") and image.mode in ("L", "RGB")):
            return None
        data = self._path.read_bytes()
        if data.rfind(_END_OF_IMAGE) < data.rfind(_START_OF_SCAN):
            return None  # It may be cut short. Pillow says so, where imagecodecs would fill it up with grey.
        from imagecodecs import jpeg8_decode

        return jpeg8_decode(data)

    def _read_deep_netpbm(self) -> Array | None:
        """The samples of a PPM or PGM of more than 8 bits, which Pillow would cut or rescale."""
        codec, _, offset, arguments = self._image.tile[0]
        if self._image.mode == "RGB" and (codec == "raw" or arguments[-1] < 256):  # type: ignore[index, operator]
            return None
        shape = (*self.info.size, 3) if self._image.mode == "RGB" else self.info.size
        with self._path.open("rb") as stream:
            stream.seek(offset)
            if codec == "ppm_plain":
                samples = np.fromstring(re.sub(rb"#.*", b"", stream.read()), np.uint16, sep=" ")
            else:
                samples = np.fromfile(stream, ">u2", math.prod(shape))
        if samples.size < math.prod(shape):
            raise ValueError("it is cut short")
        return samples[: math.prod(shape)].astype(np.uint16).reshape(shape)

    def close(self) -> None:
        self._image.close()


def _as_array(image: Image.Image) -> Array:
    """Copy in bands of rows, since np.array would copy the whole image three times."""
    step = max(_BAND_PIXELS // image.width, 1)
    if image.height < 4 * step:
        return np.array(image)
    corner = np.asarray(image.crop((0, 0, 1, 1)))
    pixels = np.empty((image.height, image.width, *corner.shape[2:]), corner.dtype)
    for top in range(0, image.height, step):
        pixels[top : top + step] = image.crop((0, top, image.width, min(top + step, image.height)))
    return pixels
