"""Image files, and the frames of stacks and videos, as arrays."""

import os
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.files import PathLike, is_path
from napari_aam.images.info import Decoder, ImageInfo
from napari_aam.images.listing import VIDEO_SUFFIXES
from napari_aam.images.picture import Picture

ImageSource: TypeAlias = Array | PathLike

# The latest stacks and videos stay open, so that the next frame is cheap. A forked process has its own.
_MOST_OPEN = 3
_sequences: dict[tuple[int, str, int, int], Decoder] = {}
_sequences_lock = threading.Lock()


@dataclass(frozen=True)
class ImageFile:
    """A path with a choice of channel or frame, counted from 0. It goes wherever an image's path does."""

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
    """The stored pixels, (rows, columns) or (rows, columns, channels), in the file's own type.

    A palette becomes colours, and white is always high. The EXIF orientation is not applied.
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
        if isinstance(decoder, Picture):
            decoder.allow_shrinking(side)
        pixels, size = _read(decoder, source), decoder.info.size
    step = min(max(pixels.shape[:2]) // side, *pixels.shape[:2])
    if step < 2:
        return pixels, size
    rows, columns = len(pixels) // step, pixels.shape[1] // step
    bands = pixels[: rows * step, : columns * step].reshape(rows, step, columns, step, *pixels.shape[2:])
    return bands.mean(axis=1, dtype=np.float32).mean(axis=2).astype(pixels.dtype), size


def image_info(path: PathLike) -> ImageInfo:
    """Size, channels, frames and pixel size, without decoding the pixels."""
    with _opened(ImageFile(path)) as decoder:
        return decoder.info


def frames_of(path: PathLike) -> list[PathLike]:
    """An `ImageFile` for each frame of a stack or a video; for a still, or for one frame, just itself."""
    count = image_info(path).frames if ImageFile(path).frame is None else 1
    return [ImageFile(path, frame=frame) for frame in range(count)] if count > 1 else [path]


def close_sequences() -> None:
    """Let go of open stacks and videos, which Windows would not allow to be moved or deleted."""
    with _sequences_lock:
        while _sequences:
            _sequences.popitem()[1].close()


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
    status = path.stat()
    key = (os.getpid(), os.fspath(path.absolute()), status.st_mtime_ns, status.st_size)
    try:
        decoder = None if key in _sequences else _open(path)
        if decoder and decoder.info.frames == 1:
            with closing(decoder):
                yield decoder
            return
        with _sequences_lock:
            if decoder and key in _sequences:
                decoder.close()
            _sequences[key] = decoder = _sequences.pop(key, decoder) or _open(path)
            if len(_sequences) > _MOST_OPEN:
                _sequences.pop(next(iter(_sequences))).close()
            yield decoder
    except Exception as error:  # Decoders meet a damaged file with errors of every kind.
        kind = ValueError if isinstance(error, ValueError) else OSError
        cause = str(error).rstrip(".") or "it is damaged"
        raise kind(f"Cannot read {source} as an image: {cause}.") from error


def _open(path: Path) -> Decoder:
    with path.open("rb") as stream:
        start = stream.read(132)
    if start[128:] == b"DICM" or path.suffix.lower() in (".dcm", ".dicom"):
        from napari_aam.images.dicom import Dicom

        return Dicom(path)
    if start[:4] in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"):
        from napari_aam.images.tiff import Tiff

        return Tiff(path)
    if path.suffix.lower() in VIDEO_SUFFIXES:
        from napari_aam.images.video import Video

        return Video(path)
    return Picture(path)
