"""Image files, and the frames of stacks and videos, as arrays."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.extras import MissingLibrary
from napari_aam.core.files import PathLike, is_path, stamp
from napari_aam.images.file_types import open_decoder
from napari_aam.images.info import Decoder, ImageInfo, MovedFrame
from napari_aam.images.orientation import upright_affine, upright_pixels, upright_size

ImageSource: TypeAlias = Array | PathLike

# So many of the latest stacks and videos stay open, which makes their next frame cheap but holds memory.
# The key has the process id, since a forked process must not share its parent's file positions.
_MOST_OPEN = 3
_sequences: dict[tuple, Decoder] = {}
_sequences_lock = threading.Lock()


@dataclass(frozen=True)
class ImageFile:
    """One channel or frame of an image file. It is accepted wherever an image's path is.

    The file is not opened until the image is read.

    Parameters
    ----------
    path : str or path
        The file. If this is an `ImageFile`, its channel and frame are the defaults.
    channel : int, optional
        The channel to read, counted from 0. By default all are read.
    frame : int, optional
        The frame of a stack or a video, counted from 0.

    Examples
    --------
    >>> green = aam.ImageFile("wings/test/wing_31.jpg", channel=1)
    >>> aam.read_image(green).ndim
    2
    """

    path: PathLike
    channel: int | None = None
    frame: int | None = None

    def __post_init__(self) -> None:
        if isinstance(inner := self.path, ImageFile):
            for choice in ("channel", "frame"):
                if getattr(self, choice) is None:
                    object.__setattr__(self, choice, getattr(inner, choice))
        object.__setattr__(self, "path", Path(self.path))

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return os.fspath(self) + ("" if self.frame is None else f", frame {self.frame}")


def read_image(path: PathLike, channel: int | None = None, frame: int | None = None) -> Array:
    """Read an image, or one frame of a stack or a video, with its pixels as they are stored.

    A palette is expanded to colours, and white is always the high value. The EXIF orientation is not applied.

    Parameters
    ----------
    path : str, path or ImageFile
        A PNG, JPEG, BMP, PPM, WebP, HEIC, TIFF, DICOM or video file.
    channel : int, optional
        The channel to return, counted from 0. In a grey stack, it stands for `frame` if that is not given.
    frame : int, optional
        The frame to return, counted from 0. A file with several frames needs it.

    Returns
    -------
    ndarray, (rows, columns) or (rows, columns, channels)
        The pixels, in the file's own data type.

    Raises
    ------
    ValueError
        If there is no such channel or frame, no frame was chosen, or the image is past the size limit.
    OSError
        If the file is absent or damaged, or needs an optional package that is not installed.

    Examples
    --------
    >>> aam.read_image("wings/test/wing_31.jpg").dtype
    dtype('uint8')
    """
    source = ImageFile(path, channel, frame)
    with _opened(source) as decoder:
        return _read(decoder, source)


def pixels_of(source: ImageSource) -> Array:
    """The pixels to fit or train on, of an image that is given as a path or as an array."""
    if not is_path(source):
        return np.asarray(source)
    pixels = read_image(source)
    if pixels.ndim == 3 and pixels.shape[2] > 4:
        raise ValueError(
            f"{source} has {pixels.shape[2]} channels. Choose one, counted from 0: "
            "--channel on the command line, or ImageFile(path, channel=...) in Python."
        )
    return pixels


def read_thumbnail(path: PathLike, side: int) -> tuple[Array, tuple[int, int]]:
    """The image shrunk until its longer edge is `side` to twice that, and its full (rows, columns).

    Blocks are averaged, so less than one block of the last rows and columns may be cut off.
    """
    source = ImageFile(path)
    with _opened(source) as decoder:
        decoder.allow_shrinking(side)
        pixels, size = _read(decoder, source), _info(decoder, source).size
    step = min(max(pixels.shape[:2]) // side, *pixels.shape[:2])
    if step < 2:
        return pixels, size
    rows, columns = len(pixels) // step, pixels.shape[1] // step
    bands = pixels[: rows * step, : columns * step].reshape(rows, step, columns, step, *pixels.shape[2:])
    return bands.mean(axis=1, dtype=np.float32).mean(axis=2).astype(pixels.dtype), size


def read_upright_thumbnail(path: PathLike, side: int) -> tuple[Array, tuple[int, int], Array]:
    """As `read_thumbnail`, but upright, and with the matrix (3, 3) that takes stored points there."""
    (pixels, size), tag = read_thumbnail(path, side), image_info(path).orientation
    return upright_pixels(pixels, tag), upright_size(size, tag), upright_affine(size, tag)


def image_info(path: PathLike) -> ImageInfo:
    """Read an image file's size, channels, frames and pixel size, without decoding its pixels.

    Parameters
    ----------
    path : str, path or ImageFile
        Any file that `read_image` reads. The pages of a TIFF may differ in size and scale, so a choice of
        frame gives that frame's, and otherwise they are the first's. A choice of channel is ignored.

    Returns
    -------
    ImageInfo
        The file's header.

    Raises
    ------
    ValueError
        If the file holds no image, or one that is past the size limit.
    OSError
        If the file is absent or damaged, or needs an optional package that is not installed.

    Examples
    --------
    >>> path = "wings/test/wing_31.jpg"
    >>> aam.image_info(path).size == aam.read_image(path).shape[:2]
    True
    """
    with _opened(source := ImageFile(path)) as decoder:
        return _info(decoder, source)


def moved_frame(path: PathLike, frame: int) -> MovedFrame | None:
    """Where the pixels are that version 1 read as this frame. None if nothing needs to move."""
    with _opened(ImageFile(path)) as decoder:
        return decoder.moved_frame(frame)


def upright_affine_of(image: ImageSource | None) -> Array:
    """The matrix (3, 3) that shows an image file upright. It is the identity for anything else."""
    info = None if image is None else readable_info(image)
    return upright_affine(info.size, info.orientation) if info else np.eye(3)


def readable_info(image: ImageSource) -> ImageInfo | None:
    """The header of an image file, or None for an array or a file that cannot be read."""
    with suppress(OSError, ValueError):
        return image_info(image) if is_path(image) else None
    return None


def pixel_width(
    scale: float | None, unit: str | None, info: ImageInfo | None
) -> tuple[float | None, str | None]:
    """An object's (width of a pixel, unit): its own `scale` and `unit`, or else its image's."""
    if scale and float(scale) > 0:
        return float(scale), unit
    return (info.spacing[1], info.unit) if info and info.spacing else (None, None)


def readable_infos(images: Iterable[Any]) -> list[ImageInfo | None]:
    """The `readable_info` of each of `images`. That of an image with several objects is read once."""
    read: Callable[[Any], ImageInfo | None] = cache(readable_info)
    return [read(image) if is_path(image) else None for image in images]


def pixel_proportions(infos: Sequence[ImageInfo | None]) -> Array:
    """The factors (images, 1, 2) that make the rows and columns of each image's points pixel widths."""
    return np.reshape([(info.aspect if info else 1, 1) for info in infos], (-1, 1, 2))


def frames_of(path: PathLike) -> list[PathLike]:
    """List the frames of a stack or a video, without decoding them.

    Parameters
    ----------
    path : str, path or ImageFile
        The file. A choice of channel is kept for every frame.

    Returns
    -------
    list
        An `ImageFile` for each frame, or only `path` if that is a still image or names a frame.

    Raises
    ------
    OSError, ValueError
        If the file cannot be read, as for `image_info`.

    Examples
    --------
    >>> import tifffile
    >>> tifffile.imwrite("five.tif", np.zeros((5, 20, 30), np.uint8))
    >>> print(aam.frames_of("five.tif")[-1])
    five.tif, frame 4
    """
    count = image_info(path).frames if ImageFile(path).frame is None else 1
    return [ImageFile(path, frame=frame) for frame in range(count)] if count > 1 else [path]


def close_sequences() -> None:
    """Close the cached stacks and videos. Windows cannot move or delete a file that is open."""
    with _sequences_lock:
        while _sequences:
            _sequences.popitem()[1].close()


def _info(decoder: Decoder, source: ImageFile) -> ImageInfo:
    frame = source.frame or 0
    return decoder.frame_info(frame if 0 <= frame < decoder.info.frames else 0)


def _read(decoder: Decoder, source: ImageFile) -> Array:
    info, channel, frame = decoder.info, source.channel, source.frame
    if frame is None and info.frames > 1:
        if channel is None or info.channels > 1:
            raise ValueError(f"it has {info.frames} frames. Choose one with ImageFile(path, frame=...)")
        channel, frame = None, channel  # Channels are often saved as plain pages.
    if frame is not None and not 0 <= frame < info.frames:
        raise ValueError(f"its frames count from 0 to {info.frames - 1}, so there is no frame {frame}")
    pixels = decoder.read(frame or 0)
    if not pixels.size:
        raise ValueError("it holds no pixels")
    if channel is None or pixels.ndim == 2:
        return pixels
    if not 0 <= channel < pixels.shape[2]:
        raise ValueError(f"its channels count from 0 to {pixels.shape[2] - 1}, so there is no {channel}")
    return np.ascontiguousarray(pixels[..., channel])


@contextmanager
def _opened(source: ImageFile) -> Iterator[Decoder]:
    path = Path(source)
    path.stat()  # A file that is absent raises its own error.
    key = (os.getpid(), stamp(path.absolute()))
    try:
        decoder = None if key in _sequences else open_decoder(path)
        if decoder and decoder.info.frames == 1:
            with closing(decoder):
                yield decoder
            return
        with _sequences_lock:
            if decoder and key in _sequences:
                decoder.close()
            _sequences[key] = decoder = _sequences.pop(key, decoder) or open_decoder(path)
            if len(_sequences) > _MOST_OPEN:
                _sequences.pop(next(iter(_sequences))).close()
            yield decoder
    except MissingLibrary as error:
        raise MissingLibrary(f"Cannot read {source}. {error}") from error
    except Exception as error:  # Decoders raise errors of every type for a damaged file.
        kind = ValueError if isinstance(error, ValueError) else OSError
        cause = str(error).rstrip(".") or "it is damaged"
        raise kind(f"Cannot read {source} as an image: {cause}.") from error
