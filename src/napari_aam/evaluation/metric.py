"""What errors are measured in."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.labels import Labels
from napari_aam.core.lengths import MILLIMETRES
from napari_aam.core.scheme import Scheme
from napari_aam.evaluation.errors import distances, me17_distances, me17_points
from napari_aam.evaluation.identifiers import object_names
from napari_aam.images.info import ImageInfo
from napari_aam.images.reading import pixel_proportions, pixel_width, readable_infos
from napari_aam.model.procrustes import object_sizes

UNITS = ("size", "pixels", "physical", "me17")
# One of UNITS, or two landmarks, by name or index, whose distance is the unit.
Unit: TypeAlias = str | tuple[str | int, str | int]

_FAILURE = 0.05  # The default limit, as a share of the object's size.
_ME17_FAILURE = 0.1
_ME17_NAMES = ("37-42", "43-48", *"18 22 23 27 37 40 43 46 31 33 35 49 55 52 58".split())  # noqa: SIM905


@dataclass(frozen=True, eq=False)
class ErrorMetric:
    """Measures shapes against the `truths` (objects, landmarks, 2) in one unit, which `title` names.

    `lengths` (objects,) is that unit in pixels. An object whose error is beyond `limit` has failed.
    The semilandmarks of a `scheme` are measured from their lines. Points are first multiplied by their
    images' `proportions` (objects, 1, 2), since a physical length needs square pixels.
    """

    title: str
    truths: Array
    lengths: Array
    names: tuple[str, ...]
    limit: float
    scheme: Scheme | None = None
    proportions: Array | float = 1

    def distances(self, shapes: Array, others: Array | None = None) -> Array:
        """The distances (objects, len(names)) of `shapes` from the truths or `others`; NaN if unknown."""
        others = self.truths if others is None else others
        if self.title == "me17":
            return me17_distances(shapes, others)
        in_widths = shapes * self.proportions, others * self.proportions
        return distances(*in_widths, self.scheme) / self.lengths[:, None]


def make_metric(labels: Labels, unit: Unit = "size", limit: float | None = None) -> ErrorMetric:
    """The metric for `unit`. The default `limit` is 0.1 for me17, or else a twentieth of the median size."""
    if limit is not None and not 0 < limit < np.inf:
        raise ValueError(f"The limit is {limit}, but must be an error above 0.")
    truths, sizes = labels.shapes, object_sizes(labels.shapes)
    if unit == "me17":
        pupils = me17_points(truths)
        return ErrorMetric(
            "me17", truths, _distance_between(pupils, 0, 1, "the pupils"), _ME17_NAMES, limit or _ME17_FAILURE
        )
    proportions: Array | float = 1
    if unit == "size":
        title, lengths = "over object size", sizes
    elif unit == "pixels":
        title, lengths = "pixels", np.ones(len(labels))
    elif unit == "physical":
        infos = readable_infos(labels.images)
        (title, lengths), proportions = _physical_unit(labels, infos), pixel_proportions(infos)
        sizes = object_sizes(truths * proportions)
    elif isinstance(unit, str) or len(unit) != 2:
        raise ValueError(f"The unit is {unit!r}, but must be two landmarks or one of: {', '.join(UNITS)}.")
    else:
        first, second = (_index(labels, landmark) for landmark in unit)
        ends = f"{labels.names[first]} and {labels.names[second]}"
        title, lengths = f"over the distance between {ends}", _distance_between(truths, first, second, ends)
    limit = limit or float(f"{_FAILURE * np.nanmedian(sizes / lengths):.2g}")
    return ErrorMetric(title, truths, lengths, labels.names, limit, labels.scheme, proportions)


def _index(labels: Labels, landmark: str | int) -> int:
    if landmark in labels.names:
        return labels.names.index(landmark)
    if isinstance(landmark, str) or not 0 <= landmark < len(labels.names):
        raise ValueError(
            f"There is no landmark {landmark!r}. They run from {labels.names[0]!r} to {labels.names[-1]!r}."
        )
    return landmark


def _distance_between(shapes: Array, first: int, second: int, ends: str) -> Array:
    lengths = distances(shapes[:, first], shapes[:, second])
    if not (lengths > 0).any():
        raise ValueError(f"No object has a distance between {ends}. Choose two different landmarks.")
    return np.where(lengths > 0, lengths, np.nan)


def _physical_unit(labels: Labels, infos: list[ImageInfo | None]) -> tuple[str, Array]:
    """The first object's unit of length, and how many pixel widths that is in each image."""
    scales, units = zip(*map(pixel_width, labels.column("scale"), labels.column("unit"), infos), strict=True)
    if lacking := [row for row, scale in enumerate(scales) if not scale]:
        raise ValueError(
            f"{len(lacking)} of {len(labels)} images have no scale, such as "
            f"{object_names(labels)[lacking[0]]}. Set it in the Label panel, or read the labels with --scale."
        )
    stated = list(dict.fromkeys(unit or "units" for unit in units))
    if len(stated) == 1:
        return stated[0], 1 / np.array(scales, float)
    if not set(stated) <= set(MILLIMETRES):
        raise ValueError(f"The scales are in units that cannot be compared: {', '.join(stated)}.")
    factors = np.array([MILLIMETRES[unit] for unit in units]) / MILLIMETRES[stated[0]]
    return stated[0], 1 / (np.array(scales, float) * factors)
