"""A session as napari layers. They only display it, so removing or moving one loses nothing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer, Points, Vectors
from psygnal import Signal

from napari_aam.core.arrays import Array
from napari_aam.gui.label.camera import CameraControl
from napari_aam.gui.label.image_layer import ImageLayer
from napari_aam.gui.label.layer_edits import LayerEdits, turn_upright
from napari_aam.gui.label.objects import shown_objects, tags
from napari_aam.gui.label.painting import point_colours, segments
from napari_aam.gui.names import name_markers, names_style
from napari_aam.gui.results import insert_layer, marker_size
from napari_aam.gui.screen import AfterZoom, assign, keep_width, to_screen, visible_size
from napari_aam.gui.style import (
    BOLD_LINE_WIDTH,
    FITTED,
    GUIDE,
    LINE_WIDTH,
    MEASURED,
    NEUTRAL,
    POINT_SIZES,
    RIM,
    LayerName,
    point_style,
)
from napari_aam.gui.tags import tag_cover, tag_position
from napari_aam.labelling.session import Session
from napari_aam.model.procrustes import object_sizes

_OTHERS_SHARE = 0.08  # The most that a point of another object takes of an object's size.
_LINE_COLOURS = {LayerName.EDGES: FITTED, LayerName.GUIDE: GUIDE, LayerName.MEASUREMENTS: MEASURED}
_BOTTOM_FIRST = (
    LayerName.EDGES,
    LayerName.OTHER_OBJECTS,
    LayerName.OBJECT_NUMBERS,
    LayerName.GUIDE,
    LayerName.MEASUREMENTS,
    LayerName.MEASURED_VALUES,
    LayerName.NAMES,
    LayerName.LANDMARKS,
)


def _marker_scale(wanted: float) -> float:
    return max(0.3, min(3, float(wanted)))


class SessionLayers:
    """Draws a session. `LayerEdits` deals with what napari's own tools then do to the layers."""

    made = Signal(Layer)
    shown = Signal(object)  # The shape that has just been drawn, also during a drag and after a zoom.
    said = Signal(str)
    failed = Signal(Exception)

    def __init__(self, viewer: ViewerModel, session: Session) -> None:
        self.viewer, self.session = viewer, session
        self.image = ImageLayer(viewer, session)
        self.camera = CameraControl(viewer, session)
        self._marker_scale: float = session.project.settings.get("marker scale", _marker_scale, 1)
        self.rows = np.empty(0, int)  # The landmark in each row of the points layer.
        self.others: dict[Any, Array] = {}  # The shapes of the image's other objects.
        self.hidden = False
        self._layers: dict[str, Any] = {}
        self._to_show: list[Layer] = []  # Those that were visible before the overlays were hidden.
        self._edits = LayerEdits(
            viewer, session, lambda: self.all, self._restore, self.said.emit, self.failed.emit
        )
        self._connected_image: Layer | None = None
        self._shape = np.empty((0, 2))  # What is on screen, also during a drag.
        self._after_zoom = AfterZoom(viewer, self._fit_to_zoom)
        session.moved.connect(self.show_image)
        session.changed.connect(self.draw)

    @property
    def points(self) -> Points:
        return self._layers[LayerName.LANDMARKS]

    @property
    def all(self) -> list[Layer]:
        """Bottom first."""
        overlays = map(self._layers.get, _BOTTOM_FIRST)
        return [layer for layer in (self.image.layer, *overlays) if layer is not None]

    def close(self) -> None:
        self.camera.close()
        self._after_zoom.close()
        self._edits.close()
        for layer in self.all:
            if layer in self.viewer.layers:
                self.viewer.layers.remove(layer)

    def show_image(self) -> None:
        with self._edits.own_change():
            self.image.show()
            for layer in self.all:
                turn_upright(layer, self.session)
        self._edits.underway = False
        if self._connected_image is not self.image.layer:
            self._connected_image = self.image.layer
            self._connect(self._connected_image)

    def draw(self) -> None:
        if self._edits.underway:
            return
        session, objects = self.session, shown_objects(self.session)
        seen = session.pixels is not None
        shape = session.shape if seen else np.full((len(session.landmarks), 2), np.nan)
        self.others = {
            key: one.shape(session.landmarks.ids) for key, one in objects.items() if key != session.key
        }
        self.rows = np.flatnonzero(np.isfinite(shape[:, 0]))
        self._shape = shape
        self._edits.expect(self.rows, shape[self.rows])
        self.camera.follow()
        with self._edits.own_change():
            self._draw_points(shape)
            self._draw_others()
            self._draw_tags(tags(session, objects))
            self.lines(LayerName.EDGES, segments(shape, session.landmarks.scheme))
            self._draw_names()
            self.shown.emit(shape)
        self._after_zoom.stop()

    def preview(self, shape: Array) -> None:
        """Show the points at `shape` while they are being dragged."""
        with self._edits.own_change():
            assign(self.points, data=shape[self.rows])
            self.lines(LayerName.EDGES, segments(shape, self.session.landmarks.scheme))
            self._shape = shape
            self.shown.emit(shape)
        self._after_zoom.start()

    def lines(self, name: str, ends: Array) -> None:
        """Draw (segments, 2 ends, 2). The layer is made when there is first something to draw."""
        layer = self._present(name)
        if not len(ends) and (layer is None or not len(layer.data)):
            return
        data = np.stack([ends[:, 0], ends[:, 1] - ends[:, 0]], axis=1)
        if layer is None:
            layer = Vectors(data, name=name, edge_color=_LINE_COLOURS[name], vector_style="line")
            if bold := name == LayerName.MEASUREMENTS:
                layer.opacity = 1
            keep_width(self.viewer, layer, BOLD_LINE_WIDTH if bold else LINE_WIDTH)
            self._add(name, layer)
        else:
            layer.data = data
            keep_width(self.viewer, layer)

    def texts(self, name: str, places: Array, texts: Sequence[str], marked: int | None = None) -> None:
        """Draw texts on tags beside `places` (count, 2), and ring the `marked` place."""
        others = np.empty((0, 2)) if places is self._shape else self._shape
        size = (0, 0) if self.session.pixels is None else self.session.pixels.shape[:2]
        screen = to_screen(self.viewer, self.points)
        numbers = self._present(LayerName.OBJECT_NUMBERS)
        if numbers is not None and len(numbers.data) and np.isfinite(self._shape).any():
            others = np.vstack([others, tag_cover(tag_position(self._shape, chosen=True), screen)])
        markers = name_markers(places, texts, screen, marked, size=size, others=others)
        if (layer := self._present(name)) is not None:
            if layer.visible and (len(layer.data) or len(markers["data"])):
                assign(layer, **markers)
        elif len(markers["data"]):
            layer = Points(name=name, **markers, **names_style())
            layer.events.visible.connect(self._after_zoom.start)
            self._add(name, layer)

    def scale_markers(self, factor: float) -> None:
        self._marker_scale = _marker_scale(self._marker_scale * factor)
        self.points.canvas_size_limits = tuple(np.multiply(POINT_SIZES, self._marker_scale))
        self.draw()
        self.session.project.settings.set("marker scale", self._marker_scale)

    def set_hidden(self, hidden: bool) -> None:
        """Hide all but the image, or show it again. A layer that the user has hidden stays so."""
        self.hidden = hidden
        with self._edits.own_change():
            if hidden:
                self._to_show += [layer for layer in self._layers.values() if layer.visible]
            for layer in self._to_show:
                layer.visible = not hidden
        if not hidden:
            self._to_show.clear()

    def activate(self) -> None:
        """Make the points the active layer, so that they receive the keys and the mouse."""
        if self._present(LayerName.LANDMARKS) is not None:
            self.viewer.layers.selection.active = self.points

    def _draw_points(self, shape: Array) -> None:
        session, rows = self.session, self.rows
        if self._present(LayerName.LANDMARKS) is None:
            self._add(LayerName.LANDMARKS, self._new_points())
        layer = self.points
        if layer.selected_data:
            layer.selected_data = set()
        if len(layer.data) != len(rows):
            layer.data = shape[rows]
        names = [session.landmarks.names[row] for row in rows]
        if layer.features["landmark"].tolist() != names:
            layer.features = {"landmark": np.array(names, object)}
        if not len(rows):
            return
        pinned = [session.record.points[session.landmarks.ids[row]].pinned for row in rows]
        colours = point_colours(session.record, session.landmarks.ids)[rows]
        assign(
            layer,
            data=shape[rows],
            size=np.full(len(self.rows), self._size()),
            symbol=np.where(pinned, "disc", "diamond"),
            face_color=np.column_stack([colours, np.ones(len(rows))]),
        )

    def _size(self) -> float:
        return visible_size(self.viewer, self.points, marker_size(self._shape) * self._marker_scale)

    def _draw_names(self) -> None:
        self.texts(LayerName.NAMES, self._shape, self.session.landmarks.names, self.session.selected)

    def _fit_to_zoom(self) -> None:
        if self._edits.underway or self.session.closed or self._present(LayerName.LANDMARKS) is None:
            return
        with self._edits.own_change():
            assign(self.points, size=np.full(len(self.rows), self._size()))
            self._draw_names()
            if (edges := self._present(LayerName.EDGES)) is not None:
                keep_width(self.viewer, edges)
            self.shown.emit(self._shape)

    def _new_points(self) -> Points:
        layer = Points(
            np.empty((0, 2)),
            name=LayerName.LANDMARKS,
            features={"landmark": np.empty(0, object)},
            border_color=RIM,
            border_width=0.1,
            size=10.0,
            canvas_size_limits=tuple(np.multiply(POINT_SIZES, self._marker_scale)),
        )
        self._edits.watch_points(layer)
        return layer

    def _draw_others(self) -> None:
        points = np.vstack([np.empty((0, 2)), *self.others.values()])
        points = points[np.isfinite(points[:, 0])]
        # Points that are large enough to drag would hide the objects of a scan that is seen whole.
        usual = np.median(object_sizes(np.array([*self.others.values()]))) if self.others else 0
        size = min(self._size(), max(float(usual) * _OTHERS_SHARE, 1))
        if (layer := self._present(LayerName.OTHER_OBJECTS)) is not None:
            if len(points) or len(layer.data):
                layer.data, layer.size = points, size
        elif len(points):
            style = point_style(size, NEUTRAL)
            self._add(LayerName.OTHER_OBJECTS, Points(points, name=LayerName.OTHER_OBJECTS, **style))

    def _draw_tags(self, properties: dict[str, Any]) -> None:
        if (layer := self._present(LayerName.OBJECT_NUMBERS)) is None:
            if properties:
                self._add(LayerName.OBJECT_NUMBERS, Points(name=LayerName.OBJECT_NUMBERS, **properties))
        elif properties:
            layer.data, layer.features = properties["data"], properties["features"]
            assign(layer, size=properties["size"], face_color=properties["face_color"])
            layer.canvas_size_limits = properties["canvas_size_limits"]
        elif len(layer.data):
            layer.data = np.empty((0, 2))

    def _present(self, name: str) -> Any:
        layer = self._layers.get(name)
        return layer if layer is not None and layer in self.viewer.layers else None

    def _add(self, name: str, layer: Layer) -> None:
        self._layers[name] = layer
        layer.locked = True
        turn_upright(layer, self.session)
        insert_layer(self.viewer, layer)
        if self.hidden:
            self.set_hidden(True)
        self._connect(layer)

    def _connect(self, layer: Any) -> None:
        self._edits.watch_placement(layer)
        layers = self.viewer.layers
        ours = [layer for layer in self.all if layer in layers]
        if (order := [layers.index(layer) for layer in ours]) != sorted(order):
            for layer in ours:
                layers.move(layers.index(layer), len(layers))
        self.made.emit(layer)
        self.activate()

    def _restore(self) -> None:
        if self.image.layer not in self.viewer.layers:
            self.show_image()
        self.draw()
