"""Keeping what is drawn at one size on the screen, at any zoom."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer, Points, Vectors
from qtpy.QtCore import QObject

from napari_aam.core.arrays import Array
from napari_aam.gui.planes import LAST_AXES, Plane, displayed_axes
from napari_aam.gui.style import LEAST_SIZE
from napari_aam.gui.timers import single_shot_timer

_DRAWN_AT, _SIZES = "napari-aam magnification", "napari-aam sizes"
_TOLERATED = 1.3  # Redrawing at every notch of the wheel would make zooming slow.
_SETTLED = 40  # milliseconds


def to_screen(viewer: ViewerModel, layer: Layer) -> Array:
    """The matrix (2, 2) from a step along the displayed axes of `layer` to (down, across) on the screen."""
    axes = list(shown if (shown := displayed_axes(viewer))[0] >= -layer.ndim else LAST_AXES)
    start, *ends = map(layer.data_to_world, (np.zeros(layer.ndim), *np.eye(layer.ndim)[axes]))
    matrix = viewer.scene.camera.zoom * np.subtract(ends, start)[:, axes].T
    return matrix[::-1] if viewer.dims.displayed[-2] > viewer.dims.displayed[-1] else matrix


def plane_to_screen(viewer: ViewerModel, plane: Plane) -> Array:
    """As `to_screen`, for a step in the square pixels of `plane`."""
    return to_screen(viewer, plane.layer) / plane.stretch


def magnification(viewer: ViewerModel, layer: Layer) -> float:
    """Pixels of the screen to one of `layer`."""
    return float(np.sqrt(abs(np.linalg.det(to_screen(viewer, layer)))))


def visible_size(viewer: ViewerModel, layer: Points, size: float) -> float:
    """`size`, or more if points of `layer` would then be too small on the screen."""
    return max(size, LEAST_SIZE * layer.canvas_size_limits[1] / magnification(viewer, layer))


def keep_visible(viewer: ViewerModel, layer: Points, size: float | None = None) -> None:
    """Give points the `visible_size` of `size`. With none, it is the last one given, if there was one."""
    if size is not None:
        layer.metadata[_SIZES] = size, 0
    if _SIZES in layer.metadata:
        natural, before = layer.metadata[_SIZES]
        wanted = visible_size(viewer, layer, natural)
        if not wanted / _TOLERATED < before < wanted * _TOLERATED:
            layer.metadata[_SIZES], layer.size = (natural, wanted), wanted


def keep_width(viewer: ViewerModel, layer: Vectors, width: float | None = None) -> None:
    """Make lines `width` pixels of the screen wide or, with none, as wide there as they were before."""
    now = magnification(viewer, layer)
    if width is None:
        before = layer.metadata[_DRAWN_AT]
        if 1 / _TOLERATED < now / before < _TOLERATED:
            return
        width = layer.edge_width * before
    layer.metadata[_DRAWN_AT] = now
    layer.edge_width = width / now


def assign(layer: Points, **properties: Any) -> None:
    """Set the properties that differ, and redraw the canvas once instead of once for each."""
    with layer.events.blocker_all():
        for name, value in properties.items():
            if isinstance(value, dict) or not np.array_equal(getattr(layer, name), value):
                setattr(layer, name, value)
    layer.refresh()


class AfterZoom(QObject):
    """Calls `redraw` once the zoom has settled, or soon after `start`."""

    def __init__(self, viewer: ViewerModel, redraw: Callable[[], None]) -> None:
        super().__init__()
        self._timer = single_shot_timer(self, redraw)
        self._zoomed = viewer.scene.camera.events.zoom
        self._zoomed.connect(self.start)

    def start(self) -> None:
        self._timer.start(_SETTLED)

    def stop(self) -> None:
        self._timer.stop()

    def close(self) -> None:
        self.stop()
        self._zoomed.disconnect(self.start)
