"""The list of images, with its order, its filter and the counts."""

from collections.abc import Callable
from html import escape
from typing import Any

from qtpy.QtCore import QAbstractTableModel, QItemSelectionModel, QModelIndex, Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QHBoxLayout,
    QHeaderView,
    QSizePolicy,
    QTableView,
    QVBoxLayout,
    QWidget,
)

from napari_aam.gui.label.painting import MIRRORED, score_text, status_text
from napari_aam.gui.status import PlainLabel
from napari_aam.gui.style import STATUS_COLOURS
from napari_aam.labelling.queue import ORDERS
from napari_aam.labelling.session import Session
from napari_aam.project.finds import looks_empty
from napari_aam.project.records import Key, Status

_SCORE_FILTERS = (0.3, 0.5, 0.7, 0.9)


def _corrections_text(count: float | None) -> str:
    if count is None:
        return status_text(Status.PROPOSED)
    return f"{count:.{1 if count < 10 else 0}f} to move"


class QueueModel(QAbstractTableModel):
    """Name, status and score of each object in the queue. Only the rows on screen are ever looked at."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.keys = session.queue.keys
        session.arranged.connect(self._reset)

    def rowCount(self, parent: Any = None) -> int:
        return len(self.keys)

    def columnCount(self, parent: Any = None) -> int:
        return 3

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.ToolTipRole and index.column() == 0:
            return f"<nobr>{escape(self._session.project.images.title(self.keys[index.row()]))}</nobr>"
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ForegroundRole):
            return None
        key = self.keys[index.row()]
        summary = self._session.project.summary(key)
        status, settled = summary.status, summary.settled
        if role == Qt.ItemDataRole.ForegroundRole:
            return QColor(STATUS_COLOURS[status]) if index.column() == 1 else None
        if index.column() == 1:
            if self._session.queue.is_by_score and status is Status.PROPOSED:
                return _corrections_text(summary.corrections)  # These orders go by that, not by the score.
            if status is Status.UNLABELLED and looks_empty(self._session.project.record(key)):
                return "nothing found"
            waiting = sum(id not in settled for id in self._session.landmarks.ids)
            return f"{waiting} to add" if waiting and status is Status.CONFIRMED else status_text(status)
        if index.column() == 0:
            # Short, since the start of a name that is too long is cut off.
            return self._session.project.images.title(key.first) + f" #{key.object + 1}" * bool(key.object)
        return score_text(summary)

    def _reset(self) -> None:
        self.beginResetModel()
        self.keys = self._session.queue.keys
        self.endResetModel()


class ImageList(QWidget):
    def __init__(self, session: Session, perform: Callable[..., None]) -> None:
        super().__init__()
        self._session, self._perform = session, perform
        self._shown: Key | None = None
        self.model, self.counts, self.table = QueueModel(session), PlainLabel(), QTableView()
        self.order, self.filter = QComboBox(), QComboBox()
        for order in ORDERS:
            self.order.addItem(f"{'by ' if order in ('name', 'status') else ''}{order}".capitalize())
        self.order.setCurrentIndex(ORDERS.index(session.queue.order))
        self.order.setToolTip(
            "The suggested order starts with varied images, so that the model learns fast.\n"
            "Worst and best go by how many points are expected to need moving."
        )
        self._filters: dict[str, dict[str, Any]] = {
            "All images": {},
            **{status_text(status).capitalize(): {"only": status} for status in Status},
            **{f"Score under {score}": {"below": score} for score in _SCORE_FILTERS},
            f"Mirrored fits ({MIRRORED})": {"mirrored": True},
        }
        self.filter.addItems(self._filters)
        choices = QHBoxLayout()
        for box in (self.order, self.filter):
            box.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            choices.addWidget(box)
        self.order.activated.connect(lambda: perform(self.arrange))
        self.filter.activated.connect(lambda: perform(self._apply_filter))
        self._build_table()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(self.counts)
        layout.addLayout(choices)
        layout.addWidget(self.table, stretch=1)
        session.changed.connect(self._follow)
        session.arranged.connect(self._select_current)

    def chosen(self) -> list[Key]:
        """The selected objects, or else the current one."""
        rows = sorted({index.row() for index in self.table.selectedIndexes()})
        return [self.model.keys[row] for row in rows] or [self._session.key]

    def arrange(self, order: str | None = None, stay: bool = False) -> None:
        """Apply the order and the filter that are chosen, and go to the top of a list that is for review."""
        session = self._session
        if order:
            self.order.setCurrentIndex(ORDERS.index(order))
        order = ORDERS[self.order.currentIndex()]
        session.navigator.arrange(order, **self._filters[self.filter.currentText()])
        if (
            not stay
            and session.queue.keys
            and (session.queue.is_by_score or session.queue.row(session.key) is None)
        ):
            session.navigator.go(session.queue.keys[0])

    def _apply_filter(self) -> None:
        """Taking a filter off leaves the person on their image."""
        self.arrange(stay=not self._filters[self.filter.currentText()])
        if not self._session.queue.keys:
            self._session.said.emit(f"Nothing passes the filter “{self.filter.currentText()}”.")

    def _build_table(self) -> None:
        table = self.table
        table.setModel(self.model)
        table.setShowGrid(False)
        table.setWordWrap(False)
        # The list takes the room that is left, and never pushes the buttons below it out of sight.
        table.setMinimumHeight(50)
        table.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        table.setTextElideMode(Qt.TextElideMode.ElideLeft)
        table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        columns, rows = table.horizontalHeader(), table.verticalHeader()
        assert columns is not None and rows is not None
        columns.hide()
        rows.hide()
        metrics = self.fontMetrics()
        rows.setMinimumSectionSize(1)
        rows.setDefaultSectionSize(metrics.height() + 4)
        columns.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        longest = status_text(Status.ACCEPTED), _corrections_text(888)
        columns.resizeSection(1, max(map(metrics.horizontalAdvance, longest)) + 14)
        columns.resizeSection(2, metrics.horizontalAdvance(f"(0.00) {MIRRORED}") + 16)
        table.clicked.connect(self._go)

    def _go(self, index: QModelIndex) -> None:
        if len(self.chosen()) == 1:
            self._perform(lambda: self._session.navigator.go(self.model.keys[index.row()]))

    def _follow(self) -> None:
        statuses, left = self._session.queue.counts()
        to_do = f"{left} of {statuses.total()} to do"
        if any(key.object for key in self._session.project.keys):
            to_do = "{} of {} images to do".format(*self._session.queue.image_counts())
        done = (Status.TO_CHECK, Status.CONFIRMED, Status.ACCEPTED, Status.SKIPPED)
        parts = [f"{statuses[status]} {status_text(status)}" for status in done if statuses[status]]
        self.counts.setText(", ".join([to_do, *parts]))
        if viewport := self.table.viewport():
            viewport.update()
        if self._shown != self._session.key:
            self._select_current()

    def _select_current(self) -> None:
        self._shown = self._session.key
        row, selection = self._session.queue.row(self._shown), self.table.selectionModel()
        if row is None:
            self.table.clearSelection()
        elif selection:
            flags = QItemSelectionModel.SelectionFlag.ClearAndSelect | QItemSelectionModel.SelectionFlag.Rows
            selection.setCurrentIndex(self.model.index(row, 0), flags)
