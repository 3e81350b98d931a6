"""Arrays as the images that Qt paints."""

from qtpy.QtGui import QImage

from napari_aam.core.arrays import Array


def to_qimage(pixels: Array) -> QImage:
    """Convert uint8 pixels (rows, columns, 3)."""
    rows, columns = pixels.shape[:2]
    return QImage(pixels.tobytes(), columns, rows, 3 * columns, QImage.Format.Format_RGB888).copy()
