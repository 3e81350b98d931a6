"""The list of a table's columns in the Import dialog, where their roles are shown and changed."""

from collections.abc import Sequence

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QComboBox, QHeaderView, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from napari_aam.formats.document import Column
from napari_aam.formats.options import ROLES
from napari_aam.gui.timers import single_shot_timer


class ColumnList(QWidget):
    """`chosen` holds the roles that the person gave, by the columns' numbers from 1."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.chosen: dict[str | int, str] = {}
        self.tree, self.role = QTreeWidget(), QComboBox()
        self.tree.setHeaderLabels(["Column", "First value", "Taken for"])
        self.tree.setRootIsDecorated(False)
        self.tree.setUniformRowHeights(True)
        self.tree.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        if header := self.tree.header():
            header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        for role, words in ROLES.items():
            self.role.addItem(words, role)
        self.tree.itemSelectionChanged.connect(self._offer_roles)
        self.role.activated.connect(self._choose)
        # The list can scroll only once the dialog has given it its size.
        self._first, self._scrolling = 0, single_shot_timer(self, self._scroll)
        self._scrolling.setInterval(50)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.tree)
        layout.addWidget(self.role)
        self.display(())

    def display(self, columns: Sequence[Column], first: int | None = None) -> None:
        """Show `columns`, keeping the selection. `first` is the index of one to scroll to."""
        if len(columns) != self.tree.topLevelItemCount():
            self.tree.clear()
            self.tree.addTopLevelItems([QTreeWidgetItem() for _ in columns])
        for at, column in enumerate(columns):
            item = self.tree.topLevelItem(at)
            assert item
            for place, text in enumerate((f"{at + 1}  {column.heading}", column.example, ROLES[column.role])):
                item.setText(place, text)
        self.setVisible(bool(columns))
        if first is not None:
            self._first = first
            self._scrolling.start()
        self._offer_roles()

    def _scroll(self) -> None:
        self.tree.scrollToItem(self.tree.topLevelItem(self._first), QTreeWidget.ScrollHint.PositionAtTop)

    def _offer_roles(self) -> None:
        any_selected = bool(self.tree.selectedItems())
        self.role.setPlaceholderText(
            "Take the selected columns for…" if any_selected else "Select columns to change them"
        )
        self.role.setCurrentIndex(-1)
        self.role.setEnabled(any_selected)

    def _choose(self, index: int) -> None:
        for item in self.tree.selectedItems():
            self.chosen[self.tree.indexOfTopLevelItem(item) + 1] = self.role.itemData(index)
        self.changed.emit()
