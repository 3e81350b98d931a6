"""Copies of the labelled images, for programs that read only upright PNG and JPEG files from one folder."""

import io
from functools import partial
from pathlib import Path

from PIL import Image

from napari_aam.core.progress import report
from napari_aam.core.words import listing
from napari_aam.formats.export import Content, Export
from napari_aam.images.display import displayable, to_bytes, value_range
from napari_aam.images.listing import COPIES_MARK, list_images
from napari_aam.images.orientation import upright_pixels
from napari_aam.images.reading import ImageFile, read_image


def is_plain(export: Export, row: int) -> bool:
    """Whether an object's image is a still PNG or JPEG file that no tag turns."""
    info, suffix = export.infos[row], Path(export.files[row]).suffix.lower()
    is_still = not info or (info.frames == 1 and info.orientation == 1)
    return is_still and suffix in (".png", ".jpg", ".jpeg")


def copy_images(export: Export) -> tuple[list[str], dict[Path, Content]]:
    """The name of each object's image in the folder `export.path`, and the files to write there."""
    if lost := [path for path, info in zip(export.paths, export.infos, strict=True) if info is None]:
        raise ValueError(f"These images cannot be read, so they cannot be copied: {listing(lost)}.")
    names: dict[str, str] = {}
    copies: dict[Path, Content] = {}
    for row, (stem, info) in enumerate(zip(export.image_stems(), export.infos, strict=True)):
        if export.names[row] in names or not info:
            continue
        file, plain = Path(export.files[row]), is_plain(export, row)
        names[export.names[row]] = name = stem.replace("/", "__") + (file.suffix if plain else ".png")
        if not plain:
            frame = export.frames[row] if info.frames > 1 else None
            source = ImageFile(file, ImageFile(export.labels.images[row]).channel, frame)
            copies[export.path / name] = partial(_upright_png, source, info.orientation)
        elif (export.path / name).resolve() != file.resolve():
            copies[export.path / name] = file.read_bytes
    sources = {Path(file).resolve() for file in export.files}
    if len({name.casefold() for name in names.values()}) < len(names) or sources & {
        *map(Path.resolve, copies)
    }:
        raise ValueError("A copy would take the name of another image. Rename it, or choose an empty folder.")
    if not export.path.is_dir() or not list_images(export.path, videos=True):
        copies[export.path / COPIES_MARK] = ""
    return [names[name] for name in export.names], copies


def _upright_png(source: ImageFile, orientation: int) -> bytes:
    report(f"Copying {Path(source).name}")
    pixels, stream = displayable(upright_pixels(read_image(source), orientation)), io.BytesIO()
    Image.fromarray(to_bytes(pixels, value_range(pixels))).save(stream, "PNG", compress_level=1)
    return stream.getvalue()
