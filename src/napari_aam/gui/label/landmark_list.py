"""The list of landmarks, and changes to the scheme."""

from typing import Any

from qtpy.QtCore import QAbstractListModel, QItemSelectionModel, QModelIndex, QSize, Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QAbstractItemView, QListView

from napari_aam.core.measurement import lacking_landmarks
from napari_aam.gui.choosers import ask_folder
from napari_aam.gui.label.dialogs import ask_text
from napari_aam.gui.label.painting import point_colours
from napari_aam.gui.style import TRACK
from napari_aam.labelling.session import Session
from napari_aam.project.location import has_project
from napari_aam.project.store import Project

_LEAST_HEIGHT, _WINDOW_SHARE = 130, 0.2


class _LandmarkModel(QAbstractListModel):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[tuple[str, QColor]] = []

    def rowCount(self, parent: Any = None) -> int:
        return len(self.rows)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        text, colour = self.rows[index.row()]
        return {Qt.ItemDataRole.DisplayRole: text, Qt.ItemDataRole.DecorationRole: colour}.get(role)  # type: ignore[call-overload]

    def show(self, rows: list[tuple[str, QColor]]) -> None:
        if len(rows) != len(self.rows):
            self.beginResetModel()
            self.rows = rows
            self.endResetModel()
        elif rows:
            self.rows = rows
            self.dataChanged.emit(self.index(0), self.index(len(rows) - 1))


class LandmarkList(QListView):
    """A click selects a landmark on the canvas. Several can be selected, to be joined or paired."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._rows = session, _LandmarkModel()
        self.setModel(self._rows)
        self.setUniformItemSizes(True)
        self.setIconSize(QSize(10, 10))
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # A list with the focus would swallow the keys.
        self.clicked.connect(lambda index: session.current.select(index.row()))
        session.changed.connect(self._follow)

    def fit_height(self) -> None:
        """Show every landmark, if a share of the window is enough.

        The room that the panel has to spare would not do: it changes with each message, and the buttons
        below would move under the pointer.
        """
        rows = len(self._rows.rows) * max(self.sizeHintForRow(0), 0) + 2 * self.frameWidth() + 4
        room = int(_WINDOW_SHARE * (self.window() or self).height())
        self.setFixedHeight(max(min(rows, room), _LEAST_HEIGHT))

    def chosen(self) -> list[int]:
        """In the order in which they were selected."""
        return [index.row() for index in self.selectedIndexes()]

    def add(self) -> None:
        landmarks = self._session.landmarks
        if (name := ask_text(self, "Add a landmark", "Name", landmarks.added().names[-1])) is not None:
            self._session.edit.set_landmarks(f"add landmark {name}", landmarks.added(name))
            self._session.current.select(len(landmarks))

    def rename(self) -> None:
        landmarks, index = self._session.landmarks, self._one()
        if (name := ask_text(self, "Rename the landmark", "Name", landmarks.names[index])) is not None:
            self._session.edit.set_landmarks(
                f"rename {landmarks.names[index]}", landmarks.renamed(index, name)
            )

    def remove(self) -> None:
        landmarks, gone = self._session.landmarks, self.chosen() or [self._one()]
        names = ", ".join(landmarks.names[index] for index in gone)
        kept = [index for index in range(len(landmarks)) if index not in gone]
        self._session.edit.set_landmarks(f"remove landmark {names}", landmarks.selected(kept))
        self._session.current.select(next(iter(self._session.current.unplaced), None))
        scheme = self._session.landmarks.scheme
        removed = f"Removed {names} from every image. Undo brings it back, with its points."
        self._session.said.emit(" ".join([removed, *lacking_landmarks(scheme.measurements, scheme.names)]))

    def shift(self, by: int) -> None:
        landmarks, index = self._session.landmarks, self._one()
        if 0 <= index + by < len(landmarks):
            self._session.edit.set_landmarks(
                f"reorder {landmarks.names[index]}", landmarks.moved(index, index + by)
            )
            self._session.current.select(index + by)

    def link(self, kind: str) -> None:
        self._session.edit.set_landmarks(
            f"change the {kind}", self._session.landmarks.toggled(kind, self.chosen())
        )

    def take_from_project(self) -> None:
        if folder := ask_folder(self, "Take the landmarks of the project in", self._session.project.folder):
            if not has_project(folder):
                raise ValueError(f"There is no project in {folder}. Choose a folder that has been labelled.")
            with Project(folder) as other:
                merged = self._session.landmarks.merged(other.landmarks.scheme)[0]
            self._session.edit.set_landmarks(f"take the landmarks of {folder.name}", merged)

    def _one(self) -> int:
        if self._session.selected is None:
            raise ValueError("Select a landmark first.")
        return self._session.selected

    def _follow(self) -> None:
        session = self._session
        landmarks, partners, rows = session.landmarks, session.landmarks.scheme.mirror_order, []
        for index, colour in enumerate(point_colours(session.record, landmarks.ids)):
            point = session.record.points.get(landmarks.ids[index])
            text = landmarks.names[index] + (
                f" ↔ {landmarks.names[partners[index]]}" if partners[index] != index else ""
            )
            if point is None or point.missing:
                rows.append((f"{text} ({'missing' if point else 'to place'})", QColor(TRACK)))
            else:
                rows.append((text, QColor.fromRgbF(*colour)))
        self._rows.show(rows)
        self.fit_height()
        if session.selected is None:
            self.clearSelection()
        elif session.selected not in self.chosen() and (selection := self.selectionModel()):
            flag = QItemSelectionModel.SelectionFlag.ClearAndSelect
            selection.setCurrentIndex(self._rows.index(session.selected), flag)
