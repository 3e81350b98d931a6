"""Help with landmarks that are clicked in a plain Points layer: their numbers, and a check of their order."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from napari.layers import Layer, Points
from qtpy.QtCore import QObject

from napari_aam.core.labels import Labels
from napari_aam.core.words import listing
from napari_aam.evaluation.identifiers import PLACE
from napari_aam.gui.drawn import NAME
from napari_aam.gui.exchange.layer_labels import image_under
from napari_aam.gui.panel import Panel
from napari_aam.gui.planes import Plane, plane_count
from napari_aam.gui.results import RESULT, ResultLayers
from napari_aam.gui.shapes import NameTags
from napari_aam.gui.slice_files import files_of
from napari_aam.gui.threads import widget_tasks
from napari_aam.gui.timers import single_shot_timer

_SETTLED = 30  # milliseconds


def is_drawn_by_hand(layer: Layer | None) -> bool:
    """Not a result, nor the Label panel's locked layer, which may hold a proposal."""
    return isinstance(layer, Points) and RESULT not in layer.metadata and not layer.locked


class PointNumbers(QObject):
    """While such a layer on a stack is selected, the canvas names its points and the slice's file."""

    def __init__(self, panel: Panel) -> None:
        super().__init__(panel)
        self._viewer, self._workspace = viewer, _ = panel.viewer, panel.workspace
        self.layers = ResultLayers(viewer)
        self.tasks = widget_tasks(panel, panel.status.complain)
        self._tags = NameTags(viewer, self.layers)
        self._points: Points | None = None
        self._caption = ""
        # napari may be in the middle of an edit, or of changing the list of layers.
        self._timer = single_shot_timer(self, self.draw)
        dims, soon = viewer.dims.events, self._draw_soon
        events = viewer.layers.selection.events.active, viewer.layers.events.removed, dims.point, dims.order
        for event in events:
            event.connect(soon)
        self.destroyed.connect(lambda: [event.disconnect(soon) for event in events])
        soon()

    def draw(self) -> None:
        active = self._viewer.layers.selection.active
        if active not in self.layers:
            self._follow(active if is_drawn_by_hand(active) else None)
        if (points := self._points) is not None and points in self._viewer.layers and points.visible:
            image = image_under(self._viewer, points)
            if image is not None and plane_count(image) > 1:
                with suppress(ValueError):  # The view is not of one slice.
                    self._draw_on(Plane.on_screen(self._viewer, image), points)
                    return
        self.tasks.cancel()
        self.layers.remove()
        self._show_caption("")

    def _draw_on(self, plane: Plane, points: Points) -> None:
        located = plane.locate(points, points.data)
        rows = np.flatnonzero(plane.holds(located))
        names = points.features[NAME].to_numpy()[rows] if NAME in points.features else range(1, len(rows) + 1)
        self._tags.show(located[rows, -2:], list(map(str, names)), plane, None, True)
        self.tasks.start_next("file", lambda: slice_titles([plane])[0], self._show_caption)

    def _follow(self, points: Points | None) -> None:
        if points is not self._points:
            for event in ("data", "features", "visible"):
                if self._points is not None:
                    self._points.events[event].disconnect(self._draw_soon)
                if points is not None:
                    points.events[event].connect(self._draw_soon)
            self._points = points

    def _draw_soon(self) -> None:
        with suppress(RuntimeError):  # The Points layer has outlived the panel.
            self._timer.start(_SETTLED)

    def _show_caption(self, text: str) -> None:
        """The canvas has one line of text, which is left to anyone else who is using it."""
        overlay = self._viewer.canvas.overlays.text
        if overlay.text == self._caption or (text and not overlay.visible):
            overlay.text, overlay.visible, self._caption = text, bool(text), text


def slice_titles(planes: list[Plane]) -> list[str]:
    """Each plane's place in its stack, with the name of its file if it has one."""
    return [
        f"{Path(file).name} (slice {', '.join(map(str, plane.index))})" if file else str(plane)
        for plane, file in zip(planes, files_of(planes), strict=True)
    ]


class OrderError(ValueError):
    """The points of `plane`, and perhaps of other slices, are in another order than the rest."""

    def __init__(self, message: str, plane: Plane) -> None:
        super().__init__(message)
        self.plane = plane


def check_order(labels: Labels) -> None:
    """Raise OrderError if some of `labels`, which were drawn on planes, disagree with the others."""
    from napari_aam.model.order import misordered

    if not (orders := misordered(labels.shapes)):
        return
    planes = [labels.column(PLACE)[row] for row in orders]
    order, names, titles = next(iter(orders.values())), labels.names, slice_titles(planes[:4])
    moves = [f"{names[point]} is where {names[at]} belongs" for at, point in enumerate(order) if at != point]
    others = f" So are those of {listing(titles[1:], 3)}." if titles[1:] else ""
    raise OrderError(
        f"The points of {titles[0]} are in another order than on the other slices: {listing(moves, 3)}."
        f"{others} Correct them or, if they are right, press Train again.",
        planes[0],
    )
