"""A fit as the model sees it, beside the image."""

import math
from typing import Any

import numpy as np
from napari.components import ViewerModel

from napari_aam.core.arrays import Array
from napari_aam.gui.fit.rendering import Rendering
from napari_aam.gui.planes import Board, Plane
from napari_aam.gui.results import ResultLayers, look_at

_PICTURES = ("Warped image", "Warped reconstruction", "Warped residual")
_FEATURES, _CAPTIONS = "Features", "Captions"
_PITCH = 1.18  # from one picture to the next, in heights of a picture


class FrameLayers:
    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = viewer
        self.layers = ResultLayers(viewer)
        self._layout: Any = None

    def clear(self) -> None:
        self.layers.remove()
        self._layout = None

    def show(self, made: Rendering, plane: Plane, pictures: bool, features: bool) -> None:
        """Lay out the model's frame as a column of pictures and a sheet of feature channels."""
        if (view := made.framed) is None or not (pictures or features):
            if self._layout is not None:
                self.clear()
                look_at(self._viewer, plane.layer)
            return
        if self._layout is not None and self._layout != (pictures, features):
            self.clear()
        # The frame is smaller at a coarse level, so the board is scaled to keep the pictures' size.
        height, width = view.warped.shape[:2]
        board = Board.beside([plane.layer], height * _PITCH * len(_PICTURES))
        corners = {
            name: (height * (_PITCH * (row + 1) - 1), 0.0) for row, name in enumerate(_PICTURES) if pictures
        }
        if pictures:
            for name, pixels in zip(_PICTURES[:2], (view.warped, view.reconstruction), strict=True):
                self.layers.image(name, pixels, board, corners[name], made.limits)
            self.layers.residual(
                _PICTURES[2], view.residual, board, corners[_PICTURES[2]], made.residual_limit
            )
        if features:
            corners[_FEATURES] = (height * (_PITCH - 1), 1.1 * width * pictures)
            # Features have a resolution of their own.
            corner = np.multiply(corners[_FEATURES], board.scale) + board.corner
            sheet = Board(tuple(corner), board.scale * height / view.features.shape[1])
            self.layers.image(_FEATURES, contact_sheet(view.features), sheet, limits=(0, 1))
        if self._layout is None:
            self._layout = (pictures, features)
            places = np.array(list(corners.values())) * board.scale + board.corner
            captions = [name.removeprefix("Warped ").split()[0].lower() for name in corners]
            text = {"string": "{caption}", "anchor": "upper_left", "size": 8, "color": "#9aa4b0"}
            self.layers.points(_CAPTIONS, places, None, {"caption": captions}, text=text, size=0)
            look_at(self._viewer, plane.layer, *self.layers)


def contact_sheet(channels: Array) -> Array:
    """(channels, rows, columns) in columns of three, each stretched from 0 to 1."""
    count, height, width = channels.shape
    low, spread = channels.min(axis=(1, 2), keepdims=True), np.ptp(channels, axis=(1, 2), keepdims=True)
    down, across = round(height * _PITCH), round(width * 1.1)
    sheet = np.zeros((down * min(count, 3), across * math.ceil(count / 3)), np.float32)
    for index, channel in enumerate((channels - low) / np.where(spread > 0, spread, 1)):
        sheet[index % 3 * down :, index // 3 * across :][:height, :width] = channel
    return sheet
