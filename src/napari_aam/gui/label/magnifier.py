"""The pixels under the point that is being dragged, enlarged beside the pointer."""

import numpy as np
from napari.layers import Image
from qtpy.QtCore import QPoint, QRectF, Qt
from qtpy.QtGui import QColor, QCursor, QPainter, QPixmap, QTransform
from qtpy.QtWidgets import QLabel, QWidget

from napari_aam.core.arrays import Array
from napari_aam.gui.qt_images import to_qimage
from napari_aam.gui.style import GUIDE
from napari_aam.images.display import to_rgb

_SIDE, _GAP, _MAGNIFICATION = 160, 28, 4


class Magnifier(QLabel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.ToolTip | Qt.WindowType.WindowTransparentForInput)
        self.setFixedSize(_SIDE, _SIDE)

    def show_at(self, image: Image, position: Array, canvas_zoom: float) -> None:
        """Show `image` around `position` with the layer's own contrast, and turned as it is."""
        zoom = float(np.clip(_MAGNIFICATION * canvas_zoom, 1, 24))
        reach = _SIDE / 2 / zoom + 2
        start = np.clip(position - reach, 0, image.data.shape[:2]).astype(int)
        end = np.clip(position + reach, 0, image.data.shape[:2]).astype(int)
        picture = QPixmap(_SIDE, _SIDE)
        picture.fill(Qt.GlobalColor.black)
        painter, middle = QPainter(picture), _SIDE // 2
        if (end > start).all():
            part = to_rgb(image.data[start[0] : end[0], start[1] : end[1]], image.contrast_limits)
            part = (255 * (part / 255) ** image.gamma).astype(np.uint8)
            (top, left), (height, width) = (start - 0.5 - position) * zoom, (end - start) * zoom
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            # Qt multiplies a row vector (x, y), and napari a column vector (row, column).
            (yy, yx), (xy, xx) = image.affine.linear_matrix
            painter.setTransform(QTransform(xx, yx, xy, yy, middle, middle))
            painter.drawImage(QRectF(left, top, width, height), to_qimage(part))
            painter.resetTransform()
        painter.setPen(QColor(GUIDE))
        for near, far in ((-18, -4), (4, 18)):
            painter.drawLine(middle + near, middle, middle + far, middle)
            painter.drawLine(middle, middle + near, middle, middle + far)
        painter.drawRect(0, 0, _SIDE - 1, _SIDE - 1)
        painter.end()
        self.setPixmap(picture)
        pointer, screen = QCursor.pos(), self.screen()
        room_above = screen is None or pointer.y() - screen.geometry().top() > _SIDE + _GAP
        self.move(pointer + QPoint(_GAP, -_SIDE - _GAP if room_above else _GAP))
        self.show()
