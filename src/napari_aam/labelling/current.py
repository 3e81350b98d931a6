"""The object on screen."""

import numpy as np
from psygnal import Signal

from napari_aam.core.arrays import Array
from napari_aam.core.layout import same_objects
from napari_aam.labelling.pictures import StoredImage
from napari_aam.labelling.queue import Queue
from napari_aam.project.records import Key, Status
from napari_aam.project.store import Project


class CurrentObject:
    """The object `key` as it was last read from the project, with its `pixels` and `selected` landmark.

    `pixels` is None while the image is being read, or if it cannot be, as `problem` then says.
    `pixels` and points are as stored; the matrix `upright` (3, 3) takes them to the screen.
    `previous` is the object that was shown before this image.
    """

    moved = Signal()  # Other pixels are to be shown.
    changed = Signal()  # The record, the selection or the scheme has changed.

    def __init__(self, project: Project, queue: Queue, key: Key) -> None:
        self.project, self.queue, self.key = project, queue, key
        self.pixels: Array | None = None
        self.upright: Array = np.eye(3)
        self.problem = ""
        self.selected: int | None = None
        self.previous: Key | None = None
        self._visited: set[int] = set()

    @property
    def shape(self) -> Array:
        return self.record.shape(self.landmarks.ids)

    @property
    def unplaced(self) -> list[int]:
        return [index for index, id in enumerate(self.landmarks.ids) if id not in self.record.points]

    def renumbered(self) -> Key:
        """The key that the proposal on screen has now, since a search numbers an image's objects afresh."""
        if self.record.status is not Status.PROPOSED or self.key.first not in self.project:
            return self.key
        stored = self.project.records_in(self.key)
        shapes = {key: record.shape(self.landmarks.ids) for key, record in stored.items()}
        here = [
            key
            for key, shape in shapes.items()
            if np.isfinite(shape + self.shape).any() and same_objects(shape[None], self.shape[None]).all()
        ]
        return here[0] if here and self.key not in here else self.key

    def switch_to(self, key: Key) -> None:
        """Read another object. The caller supplies its pixels, and emits `changed`."""
        if key.image != self.key.image:
            self.previous = self.key
        self.key, self.selected, self._visited = key, None, set()
        self.reread(quietly=True)

    def reread(self, quietly: bool = False) -> None:
        self.record, self.landmarks = self.project.record(self.key), self.project.landmarks
        self.revision = self.project.revision
        if self.selected is None or self.selected >= len(self.landmarks):
            self.selected = next(iter(self.unplaced), None)
        self.queue.follow()
        if not quietly:
            self.changed.emit()

    def set_image(self, image: StoredImage | None, problem: str = "") -> None:
        self.pixels, self.upright = image or (None, self.upright)
        self.problem = problem
        self.moved.emit()

    def require_pixels(self) -> Array:
        if self.pixels is None:
            raise ValueError(f"{self.problem} Skip it." if self.problem else "The image is still being read.")
        return self.pixels

    def select(self, index: int | None) -> None:
        self.selected = index
        self.changed.emit()

    def select_doubtful(self) -> int | None:
        """Select the least certain point that has not been visited, or nothing once all have."""
        points = map(self.record.points.get, self.landmarks.ids)
        doubts = {
            index: point.uncertainty for index, point in enumerate(points) if point and not point.pinned
        }
        index = max((i for i in doubts if i not in self._visited), key=doubts.__getitem__, default=None)
        self._visited = set() if index is None else self._visited | {index}
        self.select(index)
        return index
