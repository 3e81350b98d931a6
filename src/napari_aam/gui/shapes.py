"""A shape on the canvas: its points, the lines between them, and their names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.components import ViewerModel

from napari_aam.core.arrays import Array
from napari_aam.gui.drawn import NAME
from napari_aam.gui.names import name_markers, names_style
from napari_aam.gui.planes import CanvasArea, Plane
from napari_aam.gui.results import ResultLayers, marker_size
from napari_aam.gui.screen import AfterZoom, assign, plane_to_screen
from napari_aam.gui.style import FITTED, LayerName, point_style

if TYPE_CHECKING:
    from napari_aam.aam.model import Model


def draw_shape(
    layers: ResultLayers,
    titles: tuple[str, str],
    shape: Array,
    model: Model,
    on: Plane | CanvasArea,
    colour: str = FITTED,
    **features: Any,
) -> None:
    """Show (landmarks, 2) in the layers of these `titles`: one for the edges, and one for the points."""
    edges = layers.lines(titles[0], model_segments(shape, model), on, edge_color=colour, opacity=0.6)
    style = point_style(marker_size(shape), colour)
    points = layers.points(titles[1], shape, on, {NAME: model.scheme.names, **features}, **style)
    if points.metadata.setdefault("colour", colour) != colour:
        points.metadata["colour"] = points.face_color = edges.edge_color = colour


def model_segments(shape: Array, model: Model) -> Array:
    """(edges, 2 ends, 2)"""
    return shape[np.array(model.edges, int).reshape(-1, 2)]


def box_sides(corner: Array, opposite: Array) -> Array:
    """The (4 sides, 2 ends, 2) of the upright box between two corners."""
    corners = np.array([corner, (corner[0], opposite[1]), opposite, (opposite[0], corner[1])])
    return np.stack([corners, np.roll(corners, 1, axis=0)], axis=1)


class NameTags:
    """The names of a shape's landmarks, and a ring round a marked one. They are laid out after each zoom."""

    def __init__(self, viewer: ViewerModel, layers: ResultLayers) -> None:
        self._viewer, self._layers = viewer, layers
        self._shown: tuple[Array, Sequence[str], Plane, int | None, bool] | None = None
        self._after_zoom = AfterZoom(viewer, self._lay_out_again)

    def show(self, shape: Array, names: Sequence[str], on: Plane, marked: int | None, every: bool) -> None:
        self._shown = shape, names, on, marked, every
        markers = name_markers(shape, names, plane_to_screen(self._viewer, on), marked, every, on.size)
        if not len(points := markers.pop("data")):
            self._layers.remove(LayerName.NAMES)
            return
        markers["size"] /= on.stretch[1]
        if (layer := self._layers.get(LayerName.NAMES)) is None:
            self._layers.points(LayerName.NAMES, points, on, **markers, **names_style())
        else:
            assign(layer, data=on.to_layer_coordinates(points), **markers)
            layer.editable = False

    def _lay_out_again(self) -> None:
        if self._shown is not None and self._layers.get(LayerName.NAMES) is not None:
            self.show(*self._shown)
