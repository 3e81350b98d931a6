"""An image file as a layer, with the pixels that training and fitting see."""

from pathlib import Path

from napari.components import ViewerModel
from napari.layers import Image

from napari_aam.core.arrays import Array
from napari_aam.core.files import PathLike
from napari_aam.gui.planes import Board
from napari_aam.gui.results import is_input, look_at

_OPENED = "napari-aam opened"


def show_image(viewer: ViewerModel, path: PathLike, pixels: Array) -> Image:
    """Show `pixels` in place of the image that was opened before, and clear of a person's other images."""
    for layer in [layer for layer in viewer.layers if _OPENED in layer.metadata]:
        viewer.layers.remove(layer)
    images = [layer for layer in viewer.layers if is_input(layer)]
    channels = pixels.shape[2] if pixels.ndim == 3 else 0
    if channels and channels not in (3, 4):
        raise ValueError(
            f"{Path(str(path)).name} has {channels} channels. Open it with File > Open and choose one."
        )
    layer = Image(
        pixels,
        name=Path(str(path)).name,
        rgb=bool(channels),
        translate=Board.beside(images).corner,
        metadata={_OPENED: True, "path": path},
    )
    viewer.layers.append(layer)
    look_at(viewer, layer)
    return layer
