"""A scheme's measurements as columns of a table, each in one unit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.labels import Labels
from napari_aam.core.lengths import MILLIMETRES
from napari_aam.core.measurement import dimensions, lacking_landmarks
from napari_aam.core.measuring import measure_shapes, unclear_curves
from napari_aam.core.progress import with_progress
from napari_aam.core.words import listing
from napari_aam.formats.export import Export
from napari_aam.images.info import ImageInfo
from napari_aam.images.reading import pixel_proportions, pixel_width, readable_infos
from napari_aam.model.procrustes import object_sizes

PIXELS = "pixels"
_POWERS = {"length": 1, "area": 2}
_FIXED_UNITS = {"angle": "degrees", "ratio": "ratio"}


class MeasurementColumn(NamedTuple):
    """`values` and expected `errors` (objects,) in `unit`. Both are NaN where unknown."""

    name: str
    unit: str
    values: Array
    errors: Array


class Ruler:
    """Measures the objects of `labels` in true proportions, and in the units of their scales.

    `units` holds, for each unit, the width of every object's pixel in it (objects,), or NaN.
    """

    def __init__(self, labels: Labels, infos: Sequence[ImageInfo | None] | None = None) -> None:
        """`infos` are the images' headers, if they have been read already."""
        if infos is None:
            infos = readable_infos(with_progress(labels.images, "Reading scales"))
        self._labels = labels
        self._stretch = pixel_proportions(infos)
        self._own = measure_shapes(labels.scheme, labels.shapes * self._stretch)
        self.units = _units(list(map(pixel_width, labels.column("scale"), labels.column("unit"), infos)))

    def columns(self, shapes: Array | None = None) -> list[MeasurementColumn]:
        """The measurements of the labels, or of other `shapes` (objects, landmarks, 2) on their images."""
        labels, columns = self._labels, []
        found = self._own if shapes is None else measure_shapes(labels.scheme, shapes * self._stretch)
        uncertainty = _uncertainty(labels) * np.sqrt((self._stretch**2).mean(axis=2))
        sizes = object_sizes((labels.shapes if shapes is None else shapes) * self._stretch)
        for name, dimension in dimensions(labels.scheme.measurements).items():
            values, errors = found[name].values, found[name].errors(uncertainty, sizes)
            errors[errors == 0] = np.nan  # A person placed every point, and their error is not known.
            if power := _POWERS.get(dimension):
                factors = {unit + "2" * (power == 2): widths**power for unit, widths in self.units.items()}
            else:
                factors = {_FIXED_UNITS[dimension]: np.ones(len(labels))}
            columns += [
                MeasurementColumn(name, unit, values * by, errors * by) for unit, by in factors.items()
            ]
        return columns

    def notes(self, titles: Sequence[str]) -> list[str]:
        """Sentences on the cells that are empty for another reason than a missing point."""
        scheme = self._labels.scheme
        notes = [*lacking_landmarks(scheme.measurements, scheme.names), *unclear_curves(scheme).values()]
        for name, measured in self._own.items():
            if crossed := [titles[row] for row in np.flatnonzero(measured.crossed).tolist()]:
                notes.append(f"{name} is empty where the outline crosses itself: {listing(crossed, 3)}.")
        if len(self.units) > 1 and _POWERS.keys() & dimensions(scheme.measurements).values():
            notes.append(
                "Not all objects have a scale in one unit, so lengths and areas have a column for each of "
                f"{', '.join(self.units)}."
            )
        return notes


def measured_columns(export: Export) -> dict[str, list[float]]:
    """The measurements of an export, by their headings. Any empty cells are explained in its notes."""
    if not export.scheme.measurements:
        return {}
    ruler = Ruler(export.labels)
    export.notes += ruler.notes(export.titles)
    return by_heading(ruler.columns())


def by_heading(columns: Sequence[MeasurementColumn]) -> dict[str, list[float]]:
    """The values under headings such as SNA_degrees, and any errors under SNA_error_degrees."""
    table: dict[str, list[float]] = {}
    for name, unit, values, errors in columns:
        for heading, cells in ((f"{name}_{unit}", values), (f"{name}_error_{unit}", errors)):
            if cells is values or not np.isnan(cells).all():
                if heading in table:
                    raise ValueError(f"Two columns would be headed {heading}. Rename one measurement.")
                # Ten digits hide the rounding in which the formats of one set of labels differ.
                table[heading] = [float(f"{cell:.10g}") for cell in cells.tolist()]
    return table


def _units(scales: Sequence[tuple[float | None, str | None]]) -> dict[str, Array]:
    """Differing units of length become mm. Any other stays apart. Pixels serve if a scale is lacking."""
    widths = np.array([width for width, _ in scales], float)
    named = [(unit or "units") if width else None for width, unit in scales]
    if len({*named} & {*MILLIMETRES}) > 1:
        widths *= [MILLIMETRES.get(unit or "", 1) for unit in named]
        named = ["mm" if unit in MILLIMETRES else unit for unit in named]
    units = {
        unit: np.where([own == unit for own in named], widths, np.nan)
        for unit in dict.fromkeys(named)
        if unit
    }
    return units | {PIXELS: np.ones(len(scales))} if None in named or not named else units


def _uncertainty(labels: Labels) -> Array:
    """(objects, landmarks). A file of fits holds only each object's mean, which stands for every point's."""
    if labels.uncertainty is not None:
        return labels.uncertainty
    means = np.full(len(labels), np.nan)
    for row, (mean, status) in enumerate(
        zip(labels.column("uncertainty"), labels.column("status"), strict=True)
    ):
        if status in ("proposed", "accepted") and str(mean).replace(".", "", 1).isdecimal():
            means[row] = float(mean)
    return np.broadcast_to(means[:, None], labels.shapes.shape[:2])
