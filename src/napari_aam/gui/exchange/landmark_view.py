"""An image with landmarks on it, to judge an import by."""

from typing import NamedTuple

import numpy as np
from qtpy.QtCore import QLineF, QPointF, QRectF
from qtpy.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen
from qtpy.QtWidgets import QSizePolicy, QWidget

from napari_aam.core.arrays import Array
from napari_aam.core.files import PathLike
from napari_aam.core.scheme import Scheme
from napari_aam.gui.qt_images import to_qimage
from napari_aam.gui.style import FITTED, LABELLED, MARKED, RIM, TAG
from napari_aam.images.display import to_rgb
from napari_aam.images.orientation import transformed
from napari_aam.images.reading import read_upright_thumbnail

_MOST_NAMED = 30


class PreviewImage(NamedTuple):
    """A small upright copy of an image, its full `size`, and the matrix that takes stored points onto it."""

    image: QImage
    size: tuple[int, int]
    upright: Array


def load_preview_image(source: PathLike) -> PreviewImage:
    pixels, size, upright = read_upright_thumbnail(source, 700)
    pixels = np.atleast_3d(pixels)
    pixels = np.nan_to_num(pixels[..., :3] if pixels.shape[2] in (3, 4) else pixels[..., :1])
    low, high = (0, 255) if pixels.dtype == np.uint8 else np.percentile(pixels[::4, ::4] * 1.0, (0.2, 99.8))
    return PreviewImage(to_qimage(to_rgb(pixels, (low, high))), size, upright)


class LandmarkView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.thumbnail: PreviewImage | None = None
        self.shape: Array = np.empty((0, 2))
        self._scheme = Scheme(())
        self.setMinimumSize(360, 280)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def display(self, thumbnail: PreviewImage, shape: Array, scheme: Scheme) -> None:
        self.thumbnail, self.shape, self._scheme = thumbnail, shape, scheme
        self.update()

    def clear(self) -> None:
        self.thumbnail = None
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(RIM))
            if self.thumbnail is not None:
                painter.setRenderHints(
                    QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
                )
                self._paint(painter, self.thumbnail)

    def _paint(self, painter: QPainter, thumbnail: PreviewImage) -> None:
        # Points that fall off the image stay in view, since they are what shows a wrong reading.
        size = np.array(thumbnail.size[::-1])
        corners = transformed(self.shape, thumbnail.upright)[:, ::-1] + 0.5
        known = np.flatnonzero(~np.isnan(corners[:, 0])).tolist()
        extent = np.vstack([[0, 0], size, corners[known]]).clip(-2 * size, 3 * size)
        low, high, room = extent.min(axis=0), extent.max(axis=0), np.array([self.width(), self.height()])
        zoom = ((room - 12) / (high - low)).min()
        origin = room / 2 - (low + high) / 2 * zoom
        painter.drawImage(QRectF(*origin, *size * zoom), thumbnail.image)
        points = {at: QPointF(*origin + corners[at] * zoom) for at in known}
        painter.setPen(QPen(QColor(FITTED), 1))
        for first, second in self._scheme.lines:
            if first in points and second in points:
                painter.drawLine(QLineF(points[first], points[second]))
        painter.setBrush(QColor(LABELLED))
        named = len(points) <= _MOST_NAMED
        for at, point in points.items():
            painter.setPen(QColor(RIM))
            painter.drawEllipse(point, 3.5 if named else 2.5, 3.5 if named else 2.5)
            if named or at == known[0]:
                text = self._scheme.names[at][:24]
                box = QRectF(painter.fontMetrics().boundingRect(text)).adjusted(-2, 0, 3, 0)
                painter.fillRect(box.translated(point + QPointF(7, -5)), QColor(TAG))
                painter.setPen(QColor(MARKED))
                painter.drawText(point + QPointF(7, -5), text)
