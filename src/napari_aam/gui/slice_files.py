"""The file that each slice of an Image layer was read from."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.files import stamp
from napari_aam.core.progress import report
from napari_aam.gui.planes import FILES, LAST_AXES, Plane
from napari_aam.images.listing import folder_contents
from napari_aam.images.orientation import transformed
from napari_aam.images.reading import ImageFile, read_image, readable_info, upright_affine_of

# Keys in `layer.metadata`: each of the FILES was turned upright before it was stacked;
TURNED = "napari-aam turned"
# they are the package's own samples, beside which nothing may be written.
INSTALLED = "napari-aam installed"


def files_of(planes: Sequence[Plane], search: bool = True) -> list[ImageFile | None]:
    """The file of each of one layer's `planes`, or None for none. A `search` may decode many files."""
    first, unknown = planes[0], [None] * len(planes)
    layer, stack = first.layer, first.stack_shape
    if first.axes != LAST_AXES or len(stack) > 1:
        return list(unknown)
    if stack == (len(listed := layer.metadata.get(FILES, ())),):
        return [ImageFile(listed[plane.index[0]]) for plane in planes]
    source = layer.metadata.get("path") or layer.source.path
    if not source or not Path(source).exists():
        return list(unknown)
    info = readable_info(source) if Path(source).is_file() else None
    if info and tuple(info.size) == first.layer_size:
        if not stack and (ImageFile(source).frame is not None or info.frames == 1):
            return [ImageFile(source)] * len(planes)
        if stack == (info.frames,):
            return [ImageFile(source, frame=plane.index[0]) for plane in planes]
        if stack == (info.channels,) and info.frames == 1 and not layer.rgb:
            return [ImageFile(source, channel=plane.index[0]) for plane in planes]
    return _by_pixels(planes, Path(source)) if search else list(unknown)


def in_file(plane: Plane, file: ImageFile, shape: Array) -> Array:
    """A `shape` (landmarks, 2) on `plane`, in the stored pixels of its `file`."""
    shape = plane.to_layer_pixels(shape)
    turned = plane.layer.metadata.get(TURNED)
    return transformed(shape, np.linalg.inv(upright_affine_of(file))) if turned else shape


def _by_pixels(planes: Sequence[Plane], source: Path) -> list[ImageFile | None]:
    """Of a stack of files, napari remembers only the folder or the first, and they may be in any order."""
    files = folder_contents(source if source.is_dir() else source.parent, nested=False).images
    if source.is_file():
        files = [file for file in files if file.suffix == source.suffix]
    start = next((at for at, file in enumerate(files) if file.name == source.name), 0)

    def find(plane: Plane) -> ImageFile | None:
        wanted, expected = _digest(plane.layer_pixels()), start + sum(plane.index)
        for step in range(len(files)):
            report("Looking for the files of the slices")
            file = files[(expected + step) % len(files)]
            if _file_digest(file, stamp(file), plane.layer_size) == wanted:
                return ImageFile(file)
        return None

    return list(map(find, planes))


@lru_cache(20_000)
def _file_digest(file: Path, _version: tuple, size: tuple[int, ...]) -> bytes | None:
    with suppress(ValueError, OSError):
        if (info := readable_info(file)) and tuple(info.size) == size and info.frames == 1:
            return _digest(read_image(file))
    return None


def _digest(pixels: Array) -> bytes:
    return hashlib.sha256(np.atleast_3d(pixels)[..., :3].tobytes()).digest()
