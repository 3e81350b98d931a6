"""Dragging a box round the object."""

from collections.abc import Callable, Iterator
from typing import Any

from napari.components import ViewerModel
from napari.layers import Layer

from napari_aam.gui.planes import Plane
from napari_aam.gui.results import ResultLayers
from napari_aam.gui.shapes import box_sides
from napari_aam.gui.style import DOUBTFUL, LayerName


class BoxTool:
    """Draws into a Vectors layer, as napari's first Shapes layer freezes the window while it compiles."""

    def __init__(self, viewer: ViewerModel, drawn: Callable[[Layer], None]) -> None:
        self._viewer, self._drawn = viewer, drawn
        self._layers = ResultLayers(viewer)
        self._plane: Plane | None = None

    def activate(self, plane: Plane) -> None:
        """Take the next drag on the canvas as a box on `plane`."""
        self.deactivate()
        self._plane = plane
        # With the image selected, the drag cannot move points in another layer.
        self._viewer.layers.selection.active = plane.layer
        plane.layer.mode = "pan_zoom"
        plane.layer.mouse_pan = False
        plane.layer.cursor = "cross"
        plane.layer.mouse_drag_callbacks.append(self._drag)

    def deactivate(self) -> None:
        if self._plane is not None:
            layer, self._plane = self._plane.layer, None
            layer.mouse_drag_callbacks.remove(self._drag)
            layer.mouse_pan = True
            layer.cursor = "standard"

    def clear(self) -> None:
        self.deactivate()
        self._layers.remove()

    def _drag(self, layer: Layer, event: Any) -> Iterator[None]:
        plane = Plane.on_screen(self._viewer, layer)
        start = plane.position_at(event.position)
        box = None
        yield
        while event.type == "mouse_move":
            sides = box_sides(start, plane.position_at(event.position))
            box = self._layers.lines(LayerName.START_BOX, sides, plane, edge_color=DOUBTFUL, opacity=1)
            yield
        if box is not None:
            self.deactivate()
            self._drawn(box)
