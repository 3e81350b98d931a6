"""Moving the camera to show the image, the object or one landmark."""

import numpy as np
from napari.components import ViewerModel

from napari_aam.core.arrays import Array
from napari_aam.images.orientation import transformed
from napari_aam.labelling.session import Session

_IMAGE_MARGIN, _OBJECT_MARGIN = 1.06, 1.3
_HINT_SHARE = 0.06  # Of the height, kept free below for the line of help on the canvas.


class CameraControl:
    """Frames each image as it appears, or its object if `on_object`, until the user pans or zooms.

    Its methods take points of the stored image, which may be shown turned.
    """

    def __init__(self, viewer: ViewerModel, session: Session) -> None:
        self._viewer, self._session, self._camera = viewer, session, viewer.scene.camera
        self.on_object: bool = session.project.settings.get("zoom to object", bool, False)
        self._framed: tuple | None = None  # The file and the object that were last framed.
        self._followed = session.key
        self._span, self._centre = np.ones(2), np.zeros(2)
        viewer.canvas.events.size.connect(self._on_resized)

    def close(self) -> None:
        self._viewer.canvas.events.size.disconnect(self._on_resized)

    def follow(self) -> None:
        """Frame an image that has just appeared. The frames of a sequence keep the user's view."""
        session = self._session
        if session.pixels is not None:
            close_up = session.key if self.on_object and len(self._points()) > 2 else None
            if (subject := (session.key.path, close_up)) != self._framed:
                self._framed = subject
                self.frame()
            elif self._followed.object != session.key.object and len(self._points()):
                self.reveal(self._points().mean(axis=0))
            self._followed = session.key

    def frame(self) -> None:
        """Fill the canvas with the object, or with the image and any point beyond it."""
        if self._session.pixels is None:
            return
        corners, margin = self._points(), _OBJECT_MARGIN
        if not self.on_object or len(corners) < 3:
            corners, margin = np.vstack([corners, (0, 0), self._session.pixels.shape[:2]]), _IMAGE_MARGIN
        corners = self._on_screen(corners)
        low, high = corners.min(axis=0), corners.max(axis=0)
        span = np.maximum(high - low, 8) * margin
        below = span * (_HINT_SHARE, 0)
        self._show((low + high + below) / 2, span + below)

    def toggle(self) -> None:
        """Frame again or, if that changes nothing, switch between the image and the object."""
        before = (*self._camera.center, self._camera.zoom)
        self.frame()
        if np.allclose(before, (*self._camera.center, self._camera.zoom)):
            self.on_object = not self.on_object
            self.follow()
            self._session.project.settings.set("zoom to object", self.on_object)

    def look(self, point: Array, span: float) -> None:
        self._show(self._on_screen(point), span)

    def _show(self, centre: Array, span: Array | float) -> None:
        self._centre, self._span = centre, np.broadcast_to(span, 2)
        self._camera.center = tuple(centre)
        self._camera.zoom = float(np.min(np.maximum(self._viewer.canvas.size, 1) / self._span))

    def reveal(self, point: Array) -> None:
        """Pan to a point that is out of sight."""
        camera, point = self._camera, self._on_screen(point)
        # A little further than the edge of a framed image, which must stay where it is.
        reach = np.array(self._viewer.canvas.size) * (0.5 / _IMAGE_MARGIN + 0.005)
        if (abs(point - camera.center[-2:]) * camera.zoom > reach).any():
            camera.center = tuple(point)

    def _on_screen(self, points: Array) -> Array:
        return transformed(points, self._session.current.upright)

    def _points(self) -> Array:
        shape = self._session.shape
        return shape[np.isfinite(shape[:, 0])]

    def _on_resized(self) -> None:
        if np.allclose(self._camera.center[-2:], self._centre):
            self._show(self._centre, self._span)
