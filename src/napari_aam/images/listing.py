"""The image files in a folder."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from natsort import natsort_keygen, ns

from napari_aam.core.files import PathLike

IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".dcm", ".dicom", ".pgm", ".ppm", ".webp"}
)
VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".wmv"})
JUNK_FOLDERS = frozenset({"__macosx", "@eadir", "$recycle.bin", "system volume information"})

natural_key = natsort_keygen(alg=ns.IGNORECASE)


def list_images(folder: PathLike, nested: bool = True, videos: bool = False) -> list[Path]:
    """The images in `folder` and below it, in natural order: 2.png comes before 10.png."""
    files = list_files(folder, {"", *IMAGE_SUFFIXES, *(VIDEO_SUFFIXES if videos else ())}, nested)
    return [file for file in files if file.suffix or _is_dicom(file)]


def list_files(folder: PathLike, suffixes: Collection[str], nested: bool = True) -> list[Path]:
    """The files with one of the lower-case `suffixes`, without hidden files and system junk."""
    found = []
    for parent, names in walk(Path(folder), nested):
        files = (parent / name for name in names)
        found += sorted((file for file in files if file.suffix.lower() in suffixes), key=_order)
    return found


def walk(folder: Path, nested: bool = True) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with the names of its files. Links to folders, and locked ones, are passed over."""
    with os.scandir(folder) as scan:
        entries = [entry for entry in scan if not entry.name.startswith(".")]
    yield folder, [entry.name for entry in entries if entry.is_file()]
    if nested:
        below = [folder / entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
        for child in sorted(below, key=_order):
            if child.name.lower() not in JUNK_FOLDERS:
                with suppress(PermissionError, FileNotFoundError):
                    yield from walk(child)


def _is_dicom(file: Path) -> bool:
    """Scanners write their images with no suffix."""
    with suppress(OSError), file.open("rb") as stream:
        return stream.read(132)[128:] == b"DICM" and file.name.upper() != "DICOMDIR"
    return False


def _order(path: Path) -> tuple:
    return natural_key(path.stem), path.name
