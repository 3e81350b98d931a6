"""A grid of crops around one landmark, all turned and scaled alike."""

from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import QModelIndex, QPointF, QRect, QSize, Qt, Signal
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPen
from qtpy.QtWidgets import (
    QListView,
    QMenu,
    QStyledItemDelegate,
)

from napari_aam.core.arrays import Array
from napari_aam.gui.label.lazy_pictures import KeyListModel, LazyPictures
from napari_aam.gui.label.painting import at, point_colours, segments, status_text
from napari_aam.gui.qt_images import to_qimage
from napari_aam.gui.style import FITTED, NEUTRAL, RIM
from napari_aam.labelling.landmark_review import (
    AlignedCrop,
    aligned_crop,
)
from napari_aam.labelling.session import Session
from napari_aam.project.records import Key, Record

_SIDE, _CAPTION, _MARGIN = 156, 34, 4
ONE_COLUMN = _SIDE + 6 * _MARGIN  # The width of a view that has room for one.


class _CropDelegate(QStyledItemDelegate):
    def __init__(self, view: "CropView") -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: Any, index: QModelIndex) -> QSize:
        return QSize(_SIDE + 2 * _MARGIN, _SIDE + _CAPTION + 2 * _MARGIN)

    def paint(self, painter: QPainter | None, option: Any, index: QModelIndex) -> None:
        if painter is not None:
            painter.save()
            painter.translate(option.rect.x() + _MARGIN, option.rect.y() + _MARGIN)
            self._view.paint_cell(painter, self._view.keys[index.row()])
            painter.restore()


class CropView(QListView):
    """A crop stays where it is when its point is corrected, and so does its place in the grid."""

    placed = Signal(object, object)  # A key, and a position in its image or None for missing.
    opened = Signal(object)

    def __init__(self, session: Session, task: str) -> None:
        super().__init__()
        self._session, self._model = session, KeyListModel([])
        self.pictures = LazyPictures(self, session.tasks, task)
        self._mean, self._index, self._share = np.empty((0, 2)), 0, 1.0
        self.setModel(self._model)
        self.setItemDelegate(_CropDelegate(self))
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setSelectionMode(QListView.SelectionMode.NoSelection)
        self.setUniformItemSizes(True)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._show_menu)

    @property
    def keys(self) -> list[Key]:
        return self._model.keys

    def show_landmark(self, keys: list[Key], mean: Array, index: int) -> None:
        self._model.beginResetModel()
        self._model.keys, self._mean, self._index = keys, mean, index
        self._model.endResetModel()
        self.scrollToTop()
        self.pictures.forget()

    def set_share(self, share: float) -> None:
        self._share = share
        self.pictures.forget()

    def paint_cell(self, painter: QPainter, key: Key) -> None:
        project, ids = self._session.project, self._session.landmarks.ids
        if key not in project:
            return
        record, centred = project.record(key), int(Qt.AlignmentFlag.AlignCenter)
        shape = record.shape(ids)
        crop = partial(aligned_crop, project.source(key), shape, self._mean, self._index, _SIDE, self._share)
        self.pictures.want(key, record.trained_on, crop)
        name = self.fontMetrics().elidedText(project.images.title(key), Qt.TextElideMode.ElideLeft, _SIDE)
        painter.setPen(self.palette().text().color())
        painter.drawText(
            QRect(0, _SIDE, _SIDE, _CAPTION), centred, f"{name}\n{_state(record, ids[self._index])}"
        )
        if picture := self._crop(key):
            painter.setClipRect(0, 0, _SIDE, _SIDE)
            painter.drawImage(0, 0, to_qimage(picture.pixels))
            self._paint_points(painter, picture.locate(shape), point_colours(record, ids)[self._index])
        elif key in self.pictures.kept:
            painter.drawText(QRect(0, 0, _SIDE, _SIDE), centred, "cannot be shown")

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        super().mouseReleaseEvent(event)
        if event is None or event.button() != Qt.MouseButton.LeftButton:
            return
        if (cell := self.indexAt(event.pos())).isValid() and (
            crop := self._crop(key := self.keys[cell.row()])
        ):
            offset = event.pos() - self.visualRect(cell).topLeft()
            position = np.array([offset.y(), offset.x()]) + 0.5 - _MARGIN
            if ((position > 0) & (position < _SIDE)).all():
                self.placed.emit(key, crop.in_image(position))

    def _crop(self, key: Key) -> AlignedCrop | None:
        return self.pictures.kept.get(key, (None, None))[1]

    def _paint_points(self, painter: QPainter, shape: Array, colour: Array) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setOpacity(0.5)
        painter.setPen(QPen(QColor(FITTED), 1))
        for start, end in segments(shape, self._session.landmarks.scheme):
            painter.drawLine(at(start), at(end))
        painter.setOpacity(1)
        painter.setPen(QPen(QColor(RIM), 0.7))
        painter.setBrush(QColor(NEUTRAL))
        for index in np.flatnonzero(((shape > 0) & (shape < _SIDE)).all(axis=1)):
            if index != self._index:
                painter.drawEllipse(at(shape[index]), 2, 2)
        if np.isfinite(shape[self._index, 0]):
            # Cross hairs with a gap, which leave the landmark's own pixels in view.
            for pen in (QPen(QColor(RIM), 3.5), QPen(QColor.fromRgbF(*colour), 1.8)):
                painter.setPen(pen)
                for step in (QPointF(0, 1), QPointF(0, -1), QPointF(1, 0), QPointF(-1, 0)):
                    painter.drawLine(at(shape[self._index]) + step * 4, at(shape[self._index]) + step * 11)

    def _show_menu(self, position: Any) -> None:
        if (cell := self.indexAt(position)).isValid():
            key, menu = self.keys[cell.row()], QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            menu.addAction("Open in the Label panel", lambda: self.opened.emit(key))
            menu.addAction("Mark missing", lambda: self.placed.emit(key, None))
            menu.popup(self.mapToGlobal(position))


def _state(record: Record, id: int) -> str:
    point = record.points.get(id)
    if point is None or point.missing:
        return "missing" if point else "not placed"
    if point.pinned or not point.uncertainty:
        return status_text(record.status)
    return f"± {point.uncertainty:.1f} pixels"
