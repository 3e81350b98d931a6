"""The objects of a grid, and their pictures, which are read in a worker as their cells come into view."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any

from qtpy.QtCore import QAbstractListModel, QModelIndex, Qt
from qtpy.QtWidgets import QAbstractItemView

from napari_aam.gui.timers import single_shot_timer
from napari_aam.labelling.tasks import Tasks
from napari_aam.project.records import Key

_MOST_KEPT, _BATCH_SIZE = 300, 4


class KeyListModel(QAbstractListModel):
    """A row for each of `keys`."""

    def __init__(self, keys: list[Key]) -> None:
        super().__init__()
        self.keys = keys

    def rowCount(self, parent: Any = None) -> int:
        return len(self.keys)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        return str(self.keys[index.row()]) if role == Qt.ItemDataRole.DisplayRole else None


class LazyPictures:
    """`kept` holds each object's version and picture, which is None if it could not be read."""

    def __init__(self, view: QAbstractItemView, tasks: Tasks, task: str) -> None:
        self._view, self._tasks, self.task = view, tasks, task
        self.kept: OrderedDict[Key, tuple[Hashable, Any]] = OrderedDict()
        self._wanted: dict[Key, tuple[Hashable, Callable[[], Any]]] = {}
        self._timer = single_shot_timer(view, self._read)

    def want(self, key: Key, version: Hashable, read: Callable[[], Any]) -> None:
        """Call this when painting a cell. Unless that `version` is kept, it is read and painted again."""
        if key in self.kept:
            self.kept.move_to_end(key)
        if key not in self.kept or self.kept[key][0] != version:
            self._wanted[key] = version, read
            self._timer.start()

    def repaint(self) -> None:
        if viewport := self._view.viewport():
            viewport.update()

    def forget(self) -> None:
        self._tasks.cancel(self.task)
        self.kept.clear()
        self._wanted = {}
        self.repaint()

    def _read(self) -> None:
        """Read a few of the cells that were just painted empty. Painting them asks for the rest."""
        if self.task in self._tasks or not self._wanted:
            return
        wanted, self._wanted = list(self._wanted.items())[:_BATCH_SIZE], {}

        def show(pictures: dict) -> None:
            self.kept.update(pictures)
            while len(self.kept) > _MOST_KEPT:
                self.kept.popitem(last=False)
            self._wanted = {}
            self.repaint()

        def work() -> dict:
            return {key: (version, _if_readable(read)) for key, (version, read) in wanted}

        self._tasks.start(self.task, work, show, urgent=True)


def _if_readable(read: Callable[[], Any]) -> Any:
    try:
        return read()
    except (ValueError, OSError):
        return None
