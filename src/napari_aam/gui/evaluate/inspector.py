"""Showing a label on the canvas beside a fit or a suggested repair, and applying the repair."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Image

from napari_aam.core.arrays import Array
from napari_aam.core.labels import Labels
from napari_aam.core.outlines import Semilandmarks
from napari_aam.gui.drawn import NAME
from napari_aam.gui.opening import read_for_layer, show_image
from napari_aam.gui.panel import Panel
from napari_aam.gui.planes import Plane
from napari_aam.gui.results import ResultLayers, marker_size
from napari_aam.gui.shapes import NameTags
from napari_aam.gui.style import LABELLED, WRONG, LayerName, point_style, ring_style
from napari_aam.gui.threads import widget_tasks
from napari_aam.gui.timers import single_shot_timer
from napari_aam.images.orientation import transformed
from napari_aam.labelling.session import Session
from napari_aam.project.exchange import nearest_object
from napari_aam.project.records import Key, Origin


class LabelComparison(NamedTuple):
    """One object's `label`, on a file or a plane, and the `other` shape (landmarks, 2) that `title` names.

    The camera zooms to `landmarks`, or shows the whole object if there are none. `other` may instead be
    (count, landmarks, 2), for objects elsewhere in the image.
    """

    label: Labels
    place: Any
    other: Array
    title: str
    landmarks: tuple[int, ...]


class LabelInspector:
    """Shows a comparison in the Label panel if that has the image, and else on layers of its own."""

    def __init__(self, panel: Panel) -> None:
        self._viewer, self._workspace = panel.viewer, panel.workspace
        self.layers, self.reading = ResultLayers(panel.viewer), widget_tasks(panel, panel.status.complain)
        self._tags = NameTags(panel.viewer, self.layers)
        self._comparison: LabelComparison | None = None
        self._opened: Image | None = None
        self._in_session: tuple[Session, Key] | None = None
        self._drawn = False
        # Deferred, as a layer must not be removed while napari is removing another.
        self._after_removal = single_shot_timer(panel, self._clear_if_image_is_gone)
        removed = panel.viewer.layers.events.removed
        removed.connect(self._on_layer_removed)
        panel.destroyed.connect(lambda: removed.disconnect(self._on_layer_removed))

    @property
    def in_project(self) -> bool:
        """Whether the Label panel is showing the comparison."""
        return self._in_session is not None and self._in_session[0] is self._workspace.session

    def show(self, comparison: LabelComparison) -> None:
        session = self._workspace.session
        if session and session.project.labeller:
            raise ValueError(
                "The first labels stay hidden while you label blind. Go back to the main labels."
            )
        self._stop_following()
        if self._comparison and self._comparison.title != comparison.title:
            self.layers.remove(self._comparison.title)
        self._comparison = comparison
        if isinstance(comparison.place, Plane):
            if comparison.place.layer not in self._viewer.layers:
                raise ValueError(f"The layer {comparison.place.layer.name} has been closed.")
            comparison.place.go_to(self._viewer)
            self._draw(comparison, comparison.place)
        elif session and (key := nearest_object(session.project, comparison.label)):
            self._close_image()
            self._in_session, self._drawn = (session, key), False
            self._workspace.edit(lambda: session.navigator.go(key))
            session.changed.connect(self._follow_session)
            self._follow_session()
        else:
            self.reading.start(
                "read", lambda: read_for_layer(comparison.place), lambda read: self._open(comparison, *read)
            )

    def clear(self) -> None:
        """Remove every layer that the inspector has added."""
        self._stop_following()
        self._close_image()
        self.layers.remove()
        self._comparison = None
        self._workspace.set_showing(self, False)

    def repair(self, origin: Origin) -> None:
        """Put the other shape in place of the label, as one step of the project's history."""
        if not (self._comparison and self._in_session and self.in_project):
            raise ValueError("The Label panel has moved on. Click the label in the list again.")
        comparison, (session, _) = self._comparison, self._in_session
        stored, label = (
            session.record.shape(session.landmarks.ids, pinned_only=True),
            _in_project_order(session, comparison.label),
        )
        if not np.allclose(stored, label, equal_nan=True):
            raise ValueError("This label has changed since it was evaluated. Evaluate again.")
        repaired = _in_project_order(session, replace(comparison.label, shapes=comparison.other[None]))
        moved = np.flatnonzero(~np.isclose(repaired, label, equal_nan=True).all(axis=1)).tolist()
        positions = {at: None if np.isnan(repaired[at, 0]) else repaired[at] for at in moved}
        self._workspace.edit(lambda: session.edit.place_many(positions, origin))
        self.clear()

    def _follow_session(self) -> None:
        """Draw once the image has been read, and clear when the user goes to another."""
        if not (self._comparison and self._in_session):
            return
        comparison, (session, key) = self._comparison, self._in_session
        if session.key != key:
            self.clear()
        elif session.pixels is not None and not self._drawn:
            self._drawn = True
            worst = comparison.label.names[comparison.landmarks[0]] if comparison.landmarks else None
            names = session.landmarks.names
            upright = session.current.upright
            label = replace(comparison.label, shapes=transformed(comparison.label.shapes, upright))
            self._draw(comparison._replace(label=label, other=transformed(comparison.other, upright)), None)
            self._workspace.select_landmark(names.index(worst) if worst in names else None)

    def _open(self, comparison: LabelComparison, pixels: Any, colour: bool) -> None:
        self.layers.remove()
        self._opened = show_image(self._viewer, comparison.place, pixels, colour)
        plane, [shape] = Plane.on_screen(self._viewer, self._opened), comparison.label.shapes
        names = {NAME: comparison.label.names}
        self.layers.points(LayerName.LABEL, shape, plane, names, **point_style(marker_size(shape), LABELLED))
        self._draw(comparison, plane)

    def _draw(self, comparison: LabelComparison, plane: Plane | None) -> None:
        self._workspace.set_showing(self, plane is not None)
        [shape] = comparison.label.shapes
        if comparison.other.ndim == 3:
            self.layers.remove(LayerName.DIFFERENCES)
            others, names = comparison.other.reshape(-1, 2), {}
            points = np.vstack([shape, others])
        else:
            differs = (comparison.other != shape).any(axis=1)
            # A semilandmark differs by its distance from the label's line.
            nearest = Semilandmarks(comparison.label.scheme).slid_towards(shape, comparison.other)
            ends = np.stack([nearest, comparison.other], axis=1)
            self.layers.lines(LayerName.DIFFERENCES, ends[differs], plane, edge_color=WRONG, opacity=1)
            others, names = (
                np.where(differs[:, None], comparison.other, np.nan),
                {NAME: comparison.label.names},
            )
            points = ends[list(comparison.landmarks) or slice(None)].reshape(-1, 2)
        self.layers.points(comparison.title, others, plane, names, **ring_style(marker_size(shape), WRONG))
        # Enough of the object stays in sight to tell where a point belongs.
        least = 0.5 * np.nanmax(np.nanmax(shape, axis=0) - np.nanmin(shape, axis=0))
        low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
        corners = (low + high) / 2 + np.outer([-0.5, 0.5], np.maximum(1.3 * (high - low), least))
        if plane:
            in_world = list(map(plane.layer.data_to_world, plane.to_layer_coordinates(corners)))
            corners = np.array(in_world)[:, list(plane.axes)]
        camera = self._viewer.scene.camera
        camera.center = tuple(corners.mean(axis=0))
        camera.zoom = float(np.min(np.array(self._viewer.canvas.size) / np.ptp(corners, axis=0).clip(1e-9)))
        if plane:
            self._tags.show(
                shape, comparison.label.names, plane, next(iter(comparison.landmarks), None), True
            )

    def _on_layer_removed(self) -> None:
        self._after_removal.start()

    def _clear_if_image_is_gone(self) -> None:
        """Points that outlasted their image would seem to belong to the next one."""
        place = self._comparison.place if self._comparison else None
        image = place.layer if isinstance(place, Plane) else self._opened
        if (self._in_session and not self.in_project) or (
            image is not None and image not in self._viewer.layers
        ):
            self.clear()

    def _stop_following(self) -> None:
        self.reading.cancel()
        if self._in_session:
            self._in_session[0].changed.disconnect(self._follow_session)
        self._in_session = None

    def _close_image(self) -> None:
        if self._opened is not None:
            self.layers.remove()
            if self._opened in self._viewer.layers:
                self._viewer.layers.remove(self._opened)
        self._opened = None


def _in_project_order(session: Session, label: Labels) -> Array:
    return label.to_scheme(session.landmarks.scheme).shapes[0]
