"""Hints of where the object is: a box, a rough shape, or pinned landmarks."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.labels import FARTHEST, SMALLEST_OBJECT
from napari_aam.core.scheme import Scheme
from napari_aam.model.procrustes import object_size

Pins: TypeAlias = Mapping[Any, Any]


class Hints(NamedTuple):
    """`box` is its two corners (2, 2); `start` and `pins` are (landmarks, 2), NaN where unknown."""

    box: Array | None = None
    start: Array | None = None
    pins: Array | None = None

    @classmethod
    def checked(cls, scheme: Scheme, box: Any, start: Any, pins: Pins | None) -> "Hints":
        if box is not None and start is not None:
            raise ValueError("Give a box or a start shape, not both.")
        if box is not None:
            box = np.asarray(box, float)
            if box.shape != (2, 2) or not (abs(box) < FARTHEST).all():
                raise ValueError("A box is two corners: [[row, column], [row, column]].")
            box = np.sort(box, axis=0)
            if object_size(box) < SMALLEST_OBJECT:
                raise ValueError(f"The box {box.tolist()} is too small to hold the object.")
        if start is not None:
            start = checked_shape(scheme, start, "The start")
            if object_size(start) < SMALLEST_OBJECT:
                raise ValueError("The start shape has collapsed: its landmarks are all in one place.")
        return cls(box, start, pinned_points(scheme, pins) if pins else None)


def checked_shape(scheme: Scheme, shape: Any, name: str) -> Array:
    """A caller's `shape` as floats (landmarks, 2). If it is unusable, the error calls it `name`."""
    shape = np.array(shape, float)
    if shape.shape != (len(scheme), 2):
        raise ValueError(
            f"{name} has shape {shape.shape}, but the model has {len(scheme)} landmarks of 2 numbers."
        )
    shape[np.isnan(shape).any(axis=1)] = np.nan
    for landmark in np.argwhere(abs(shape) > FARTHEST)[:1, 0]:
        raise ValueError(f"{name} puts landmark {scheme.names[landmark]!r} impossibly far away.")
    if np.count_nonzero(~np.isnan(shape[:, 0])) < 2:
        raise ValueError(f"{name} has fewer than two landmarks placed. Give a single one as a pin.")
    return shape


def pinned_points(scheme: Scheme, pins: Pins) -> Array:
    """Pins, keyed by a landmark's index or name, as (landmarks, 2) with NaN for the rest."""
    points = np.full((len(scheme), 2), np.nan)
    for key, point in pins.items():
        index = scheme.names.index(key) if key in scheme.names else key
        if not isinstance(index, Integral) or not 0 <= int(index) < len(scheme):
            raise ValueError(f"A pin names landmark {key!r}, which is not among the model's {len(scheme)}.")
        point = np.asarray(point, float)
        if point.shape != (2,) or not (abs(point) < FARTHEST).all():
            raise ValueError(f"The pin of landmark {scheme.names[index]!r} is not a (row, column) pair.")
        points[index] = point
    return points


def shape_in_box(mean: Array, box: Array) -> Array:
    """The `mean` shape (landmarks, 2), moved and scaled to the centre and size of `box` but not rotated."""
    low, high = mean.min(axis=0), mean.max(axis=0)
    scale = sum(abs(box[1] - box[0]).tolist()) / sum((high - low).tolist())
    return scale * mean + (box[0] + box[1] - scale * (low + high)) / 2
