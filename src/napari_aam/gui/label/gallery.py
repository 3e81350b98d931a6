"""Thumbnails with their shapes drawn on, to check many objects by eye."""

from collections.abc import Callable
from functools import partial
from typing import Any

from qtpy.QtCore import QItemSelection, QItemSelectionModel, QModelIndex, QRect, QSize, Qt
from qtpy.QtGui import QColor, QPainter
from qtpy.QtWidgets import (
    QAbstractItemView,
    QDialog,
    QHBoxLayout,
    QListView,
    QPushButton,
    QStyle,
    QStyledItemDelegate,
    QVBoxLayout,
    QWidget,
)

from napari_aam.gui.label.image_list import QueueModel
from napari_aam.gui.label.keys import for_this_system
from napari_aam.gui.label.lazy_pictures import LazyPictures
from napari_aam.gui.label.painting import (
    paint_numbers,
    paint_shape,
    point_colours,
    score_text,
    status_text,
)
from napari_aam.gui.status import PlainLabel
from napari_aam.gui.style import MARKED, REFUSED, SELECTED, STATUS_COLOURS
from napari_aam.labelling.pictures import thumbnail
from napari_aam.labelling.session import Session
from napari_aam.project.records import Key, Status

_WIDTH, _HEIGHT, _CAPTION, _SWATCH = 190, 150, 34, 9
_BUTTONS = {
    "Accept selected in bulk": Status.ACCEPTED,
    "Reject selected": Status.NO_OBJECT,
    "Skip selected": Status.SKIPPED,
}


class Gallery(QDialog):
    """Follows the list's order and filter. Only what is scrolled into view is read."""

    def __init__(
        self,
        parent: QWidget,
        session: Session,
        model: QueueModel,
        jump: Callable[[Key], None],
        set_status: Callable[[list[Key], Status], None],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Gallery: {session.project.folder.name}")
        self.resize(1040, 680)
        self.view = ThumbnailView(session, model)
        self.delegate = self.view.delegate
        self.view.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.view.activated.connect(lambda index: jump(model.keys[index.row()]))
        foot = QHBoxLayout()
        advice = for_this_system("Double-click to open. Shift or Ctrl selects several.")
        foot.addWidget(PlainLabel(advice), stretch=1)
        for text, status in _BUTTONS.items():
            foot.addWidget(button := QPushButton(text, autoDefault=False))  # type: ignore[call-overload]
            button.clicked.connect(lambda *_, status=status: set_status(self.view.chosen(), status))
        layout = QVBoxLayout(self)
        layout.addWidget(self.view)
        layout.addLayout(foot)
        session.changed.connect(self.delegate.pictures.repaint)
        # The list is arranged again whenever a search in the background adds an object.
        self._model = model
        self._selected: set[Key] = set()
        model.modelAboutToBeReset.connect(self._remember_selection)
        model.modelReset.connect(self._restore_selection)

    def _remember_selection(self) -> None:
        self._selected = set(self.view.chosen())

    def _restore_selection(self) -> None:
        selection = QItemSelection()
        for row, key in enumerate(self._model.keys):
            if key in self._selected:
                selection.select(index := self._model.index(row, 0), index)
        if selector := self.view.selectionModel():
            selector.select(selection, QItemSelectionModel.SelectionFlag.Select)


class ThumbnailView(QListView):
    """The objects in the `keys` of `model`. With a `marking`, those selected are red and bear that word."""

    def __init__(self, session: Session, model: Any, marking: str = "") -> None:
        super().__init__()
        self._model, self.delegate = model, _ThumbnailDelegate(self, session, model, marking)
        self.setModel(model)
        self.setItemDelegate(self.delegate)
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setUniformItemSizes(True)

    def chosen(self) -> list[Key]:
        return [self._model.keys[index.row()] for index in self.selectedIndexes()]


class _ThumbnailDelegate(QStyledItemDelegate):
    def __init__(self, view: QListView, session: Session, model: Any, marking: str) -> None:
        super().__init__(view)
        self._session, self._model, self._marking = session, model, marking
        self.pictures = LazyPictures(view, session.tasks, f"gallery {marking}".strip())

    def sizeHint(self, option: Any, index: QModelIndex) -> QSize:
        return QSize(_WIDTH + 8, _HEIGHT + _CAPTION + 8)

    def paint(self, painter: QPainter | None, option: Any, index: QModelIndex) -> None:
        key, landmarks, project = (
            self._model.keys[index.row()],
            self._session.landmarks,
            self._session.project,
        )
        if painter is None or key not in project:
            return
        record = project.record(key)
        shape = record.shape(landmarks.ids)
        version = (record.trained_on, len(record.points), record.status is Status.CONFIRMED)
        self.pictures.want(key, version, partial(thumbnail, project.source(key), _WIDTH, shape))
        painter.save()
        painter.setClipRect(option.rect)
        selected = bool(option.state & QStyle.StateFlag.State_Selected)
        marked = selected and bool(self._marking)
        if selected:
            painter.fillRect(option.rect, QColor(REFUSED if marked else SELECTED))
        painter.translate(option.rect.x() + 4, option.rect.y() + 4)
        state = self._marking if marked else f"{status_text(record.status)}  {score_text(record.summary)}"
        name = option.fontMetrics.elidedText(project.images.title(key), Qt.TextElideMode.ElideLeft, _WIDTH)
        caption, centred = QRect(0, _HEIGHT, _WIDTH, _CAPTION), int(Qt.AlignmentFlag.AlignCenter)
        # No colour of a status can be read on a list's grey, so it is a swatch.
        painter.setPen(QColor(MARKED) if marked else option.palette.text().color())
        if not marked:
            left = (_WIDTH - option.fontMetrics.horizontalAdvance(state.strip())) // 2 - _SWATCH - 5
            top = _HEIGHT + (_CAPTION + option.fontMetrics.height() - _SWATCH) // 2
            painter.fillRect(left, top, _SWATCH, _SWATCH, QColor(STATUS_COLOURS[record.status]))
        painter.drawText(caption, centred, f"{name}\n{state.strip()}")
        if key in self.pictures.kept:
            if (picture := self.pictures.kept[key][1]) is None:
                painter.drawText(QRect(0, 0, _WIDTH, _HEIGHT), centred, "cannot be read")
            else:
                rows, columns = picture.pixels.shape[:2]
                zoom = min(_WIDTH / columns, _HEIGHT / rows)
                painter.translate((_WIDTH - zoom * columns) / 2, _HEIGHT - zoom * rows)
                paint_shape(
                    painter, picture, shape, landmarks.scheme, point_colours(record, landmarks.ids), zoom
                )
                paint_numbers(painter, picture.locate(shape) * zoom)
        painter.restore()
