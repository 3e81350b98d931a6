"""The image files in a folder."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from natsort import natsort_keygen, ns

from napari_aam.core.files import PathLike

IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".dcm", ".dicom"})
JUNK_FOLDERS = frozenset({"__macosx", "@eadir", "$recycle.bin", "system volume information"})

natural_key = natsort_keygen(alg=ns.IGNORECASE)


def list_images(folder: PathLike, nested: bool = True) -> list[Path]:
    """The images in `folder` and below it, in natural order: 2.png comes before 10.png."""
    return list_files(folder, IMAGE_SUFFIXES, nested)


def list_files(folder: PathLike, suffixes: Collection[str], nested: bool = True) -> list[Path]:
    """The files with one of the lower-case `suffixes`, without hidden files and system junk."""
    return list(_walk(Path(folder), suffixes, nested))


def _walk(folder: Path, suffixes: Collection[str], nested: bool) -> Iterable[Path]:
    with os.scandir(folder) as scan:
        entries = [entry for entry in scan if not entry.name.startswith(".")]
    files = [folder / entry.name for entry in entries if entry.is_file()]
    yield from sorted((file for file in files if file.suffix.lower() in suffixes), key=_order)
    if nested:
        below = [folder / entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
        for child in sorted(below, key=_order):
            if child.name.lower() not in JUNK_FOLDERS:
                yield from _walk(child, suffixes, nested)


def _order(path: Path) -> tuple:
    return natural_key(path.stem), path.name
