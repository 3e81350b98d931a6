"""Labels that were opened as plain layers, and the same labels after those have been edited."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Points

from napari_aam.core.arrays import Array
from napari_aam.core.counting import repeat_numbers
from napari_aam.core.labels import Labels
from napari_aam.formats.raw_labels import factorize
from napari_aam.gui.drawn import NAME, OBJECT, drawn_objects, rows_by_object
from napari_aam.images.orientation import transformed
from napari_aam.images.reading import upright_affine_of

# The key of the `OpenedLabels` in the metadata of their Points layer.
OPENED = "napari-aam labels"


@dataclass(frozen=True, eq=False)
class OpenedLabels:
    """The layer has a slice for each of `images`, and `rows` has the row of each (slice, object).

    If the images are stored turned in different ways, `turns` takes each one's points to the layer's.
    """

    labels: Labels
    images: list[Any]
    rows: dict[tuple[int, int], int]
    turns: Array | None

    @classmethod
    def of(cls, labels: Labels) -> "OpenedLabels":
        """Objects whose image was not found get no slice, unless no image was."""
        found = sorted(set(range(len(labels))) - set(labels.unmatched))
        shown = found or list(range(len(labels)))
        images, slices = factorize(labels.images[row] for row in shown)
        keys = zip(slices.tolist(), (number + 1 for number in repeat_numbers(slices.tolist())), strict=True)
        turns = np.array([upright_affine_of(image) if found else np.eye(3) for image in images])
        mixed = (turns[:, :2, :2] != turns[0, :2, :2]).any()
        return cls(labels, images, dict(zip(keys, shown, strict=True)), turns if mixed else None)

    def points(self) -> tuple[Array, dict[str, Array]]:
        """The layer's data and features."""
        (slices, numbers), shapes = (
            np.transpose(list(self.rows)),
            self.labels.shapes[list(self.rows.values())],
        )
        if self.turns is not None:
            shapes = np.array(list(map(transformed, shapes, self.turns[slices])))
        objects, slots = np.nonzero(~np.isnan(shapes[..., 0]))
        features = {NAME: np.array(self.labels.names, object)[slots]}
        if numbers.max() > 1:
            features[OBJECT] = numbers[objects]
        points = shapes[objects, slots]
        return (np.column_stack([slices[objects], points]) if len(self.images) > 1 else points), features

    def edited(self, layer: Points) -> Labels:
        """The labels with the points that `layer` has now. All else that the file held is kept."""
        labels, stack = self.labels, (len(self.images),) if len(self.images) > 1 else ()
        groups = rows_by_object(layer, layer.data, stack)
        drawn = drawn_objects(
            layer, layer.data, groups, lambda index: Path(self.images[sum(index)]).name, labels.scheme
        )
        shapes, images = list(labels.shapes), list(labels.images)
        for row in self.rows.values():
            shapes[row] = np.full_like(shapes[row], np.nan)
        for index, number, shape in zip(drawn.indices, drawn.numbers, drawn.shapes, strict=True):
            at = sum(index)
            stored = shape if self.turns is None else transformed(shape, np.linalg.inv(self.turns[at]))
            if (at, number) in self.rows:
                shapes[self.rows[at, number]] = stored
            else:
                shapes.append(stored)
                images.append(self.images[at])
        added = [None] * (len(images) - len(labels))
        columns = {name: [*values, *added] for name, values in labels.columns.items()}
        return replace(
            labels, images=images, shapes=np.array(shapes), columns=columns, notes=(), uncertainty=None
        )
