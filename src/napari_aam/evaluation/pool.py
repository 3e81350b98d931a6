"""The pixels of a set of labels, read once for all the trainings and fits of an evaluation."""

from typing import Any

import numpy as np

from napari_aam.aam.examples import Examples, is_path, open_image
from napari_aam.core.arrays import Array
from napari_aam.core.labels import Labels
from napari_aam.core.progress import track
from napari_aam.evaluation.errors import object_sizes
from napari_aam.evaluation.naming import object_names
from napari_aam.images.reading import ImageSource, pixels_of

MOST_BYTES = 1 << 30  # Images beyond this are read whenever they are needed.
_SMALLEST_OBJECT, _FARTHEST = 2, 1e7  # pixels


class Pool:
    """`images[row]` holds the pixels of a row of `labels` or, once memory is full, its path.

    `unusable` gives the reason for each row that cannot be tested, and `untrainable` for each whose
    points no model can learn from. `sizes` (rows, 2) is each image's (rows, columns).
    """

    def __init__(self, labels: Labels) -> None:
        self.labels, self.names = labels, object_names(labels)
        self.images: list[ImageSource] = list(labels.images)
        self.sizes = np.zeros((len(labels), 2), int)
        self.unusable: dict[int, str] = {}
        self.untrainable: dict[int, str] = {}
        self._kept: dict[Any, Array] = {}
        self._room = MOST_BYTES
        for row in track(range(len(labels)), "Reading images"):
            try:
                self._take(row)
            except (ValueError, OSError) as error:
                self.unusable[row] = str(error)

    def _take(self, row: int) -> None:
        source, shape, name = self.images[row], self.labels.shapes[row], self.names[row]
        if (abs(shape) >= _FARTHEST).any():
            raise ValueError(f"A landmark of {name} is impossibly far away.")
        if not object_sizes(shape) >= _SMALLEST_OBJECT:
            raise ValueError(f"The landmarks of {name} have no extent.")
        pixels = self._read(source)
        self.sizes[row] = open_image(pixels, name).shape
        try:
            Examples([pixels], shape[None], self.labels.scheme, [name]).open(0)
        except ValueError as error:
            self.untrainable[row] = str(error)
        if is_path(source) and source in self._kept:
            self.images[row] = pixels

    def _read(self, source: Any) -> Array:
        if is_path(source) and source in self._kept:
            return self._kept[source]
        pixels = pixels_of(source)
        if is_path(source) and pixels.nbytes <= self._room:
            self._room -= pixels.nbytes
            self._kept[source] = pixels
        return pixels
