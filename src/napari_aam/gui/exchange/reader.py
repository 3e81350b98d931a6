"""An annotation file that is dropped on napari, as its images with their points."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.files import PathLike
from napari_aam.formats.options import Ambiguous
from napari_aam.formats.placing import NoImages
from napari_aam.formats.reading import OWN_SUFFIXES, read_landmarks
from napari_aam.formats.sheet import codes
from napari_aam.gui.drawn import NAME
from napari_aam.gui.results import marker_size
from napari_aam.images.reading import image_info, read_image

LayerData = tuple[Any, dict[str, Any], str]


def get_reader(path: str | list[str]) -> Callable[..., list[LayerData]] | None:
    paths = [Path(one) for one in ([path] if isinstance(path, str) else path)]
    if all(one.suffix.lower() in OWN_SUFFIXES and one.is_file() and not _is_video(one) for one in paths):
        return lambda *_, **__: [layer for one in paths for layer in layers_of(one)]
    return None


def layers_of(path: Path) -> list[LayerData]:
    """The images, stacked if there are several, and their points, which the Label panel offers to import."""
    try:
        labels = read_landmarks(path)
    except (Ambiguous, NoImages) as error:
        need = (
            "Its images were not found" if isinstance(error, NoImages) else "It can be read in several ways"
        )
        raise ValueError(f"{need}, so open {path.name} with Import in napari-aam's Label panel.") from error
    found = labels.with_images()
    labels = found or labels
    images, slices = codes(labels.images)
    rows, slots = np.nonzero(~np.isnan(labels.shapes[..., 0]))
    points = labels.shapes[rows, slots]
    style = {
        "name": path.name,
        "size": marker_size(labels.shapes[rows[0]]) if len(rows) else 5,
        "face_color": "lime",
        "features": {NAME: [labels.names[slot] for slot in slots]},
        "metadata": {"landmark_file": path},
    }
    layers = [_image_layer(images, f"Images of {path.name}")] if found else []
    return [
        *layers,
        (np.column_stack([slices[rows], points]) if len(images) > 1 else points, style, "points"),
    ]


def _image_layer(images: Sequence[PathLike], name: str) -> LayerData:
    """Several images are read as they are looked at, and padded below and to the right to one size."""
    import dask.array

    infos, first = [image_info(image) for image in images], read_image(images[0])
    colour = any(info.channels in (3, 4) for info in infos)
    shape = (*np.max([info.size for info in infos], axis=0).tolist(), *([3] if colour else []))

    def load(block_id: tuple[int, ...]) -> Array:
        pixels = np.atleast_3d(read_image(images[block_id[0]]))
        pixels = pixels[..., : 3 if pixels.shape[2] in (3, 4) else 1]
        if pixels.dtype != first.dtype:
            pixels = np.interp(pixels, (pixels.min(), pixels.max()), (first.min(), first.max()))
        padded = np.zeros(shape, first.dtype)
        np.atleast_3d(padded)[: len(pixels), : pixels.shape[1]] = pixels
        return padded[None]

    if len(images) == 1:
        return (
            load((0,))[0],
            {"name": Path(images[0]).name, "rgb": colour, "metadata": {"path": images[0]}},
            "image",
        )
    chunks = ((1,) * len(images), *((side,) for side in shape))
    stack = dask.array.map_blocks(load, chunks=chunks, meta=np.empty((0,) * len(chunks), first.dtype))
    return stack, {"name": name, "rgb": colour}, "image"


def _is_video(path: Path) -> bool:
    """Microsoft's video container is also called .asf."""
    with path.open("rb") as stream:
        return stream.read(4) == b"\x30\x26\xb2\x75"
