"""The scheme's measurements on the canvas: their lines, and their values on tags."""

from collections.abc import Sequence

import numpy as np
from psygnal import Signal

from napari_aam.core.arrays import Array
from napari_aam.core.curves import nearest_places
from napari_aam.core.labels import Labels
from napari_aam.core.measurement import Measurement
from napari_aam.formats.measurement_columns import MeasurementColumn, Ruler
from napari_aam.gui.label.layers import SessionLayers
from napari_aam.gui.style import LayerName
from napari_aam.images.info import ImageInfo
from napari_aam.images.reading import readable_info
from napari_aam.model.procrustes import as_complex, as_points

_ARC_POINTS = 12
_ARC_RADII = (
    0.25,
    0.45,
    0.65,
)  # Shares of the shorter arm, taken in turn, since angles often share a corner.
_TAG_SHARES = np.array([0.5, 0.25, 0.75])  # Along a distance, in order of preference.
_ENOUGH_ROOM = 0.2  # As a share of that distance.
_LONGEST_NAME = 16
_SYMBOLS = {"degrees": "°", "ratio": "", "pixels": " px", "pixels2": " px²"}


def value_text(column: MeasurementColumn, with_error: bool = True) -> str:
    """The first value with its unit, such as "82.4 ± 0.9°", or "" if there is none."""
    value, error, unit = column.values[0], column.errors[0], column.unit
    if np.isnan(value):
        return ""
    decimals = 1 if unit == "degrees" else int(np.clip(3 - np.floor(np.log10(abs(value) or 1)), 0, 8))
    spread = f" ± {error:.{decimals}f}" if with_error and not np.isnan(error) else ""
    return f"{value:.{decimals}f}{spread}" + _SYMBOLS.get(
        unit, f" {unit[:-1]}²" if unit[-1] == "2" else f" {unit}"
    )


def figure(kind: str, points: Array, number: int = 0) -> tuple[Array, Array]:
    """The lines (segments, 2 ends, 2) of a measurement through `points` (count, 2), and its tag's place."""
    if kind in ("angle", "ratio") and len(points) == 4:
        return points.reshape(2, 2, 2), points[:2].mean(axis=0)
    runs, place = [np.vstack([points, points[:1]]) if kind == "area" else points], points.mean(axis=0)
    if kind == "length":
        place = points[(len(points) - 1) // 2 :][:2].mean(axis=0)
    elif kind == "area":  # A tag in the middle would be wider than most outlines, and hide them.
        place = points[points[:, 0].argmin()]
    elif kind == "angle" and len(points) == 3:
        start, corner, end = as_complex(points)
        radius = _ARC_RADII[number % len(_ARC_RADII)] * min(abs(start - corner), abs(end - corner))
        turns = np.linspace(0, np.angle((end - corner) * (start - corner).conj()), _ARC_POINTS)
        runs.append(as_points(corner + radius * np.exp(1j * (np.angle(start - corner) + turns))))
        place = runs[-1][_ARC_POINTS // 2]
    return np.concatenate([np.stack([run[:-1], run[1:]], axis=1) for run in runs]), place


def clear_place(line: Array, lines: Array) -> Array:
    """A place for the tag of `line` (2, 2), where it will not be taken for that of another of `lines`."""
    places = line[0] + _TAG_SHARES[:, None] * (line[1] - line[0])
    others = lines[(lines != line).any(axis=(1, 2)) & np.isfinite(lines).all(axis=(1, 2))]
    if not len(others):
        return places[0]
    # One curve, with a gap after each line.
    curve = np.concatenate([others, np.full((len(others), 1, 2), np.nan)], axis=1).reshape(-1, 2)
    room = np.linalg.norm(nearest_places(places, curve)[0] - places, axis=1)
    return places[np.minimum(room, _ENOUGH_ROOM * np.linalg.norm(line[1] - line[0])).argmax()]


class MeasurementDrawing:
    """Follows the shape on screen, also during a drag. `columns` are its values, by name."""

    measured = Signal()

    def __init__(self, layers: SessionLayers) -> None:
        self._layers, self._session = layers, layers.session
        self.columns: dict[str, MeasurementColumn] = {}
        self.is_shown: bool = self._session.project.settings.get("show measurements", bool, True)
        self._picked: Sequence[str] = ()
        self._header: tuple[object, ImageInfo | None] = None, None
        layers.shown.connect(self._draw)

    def toggle(self) -> None:
        self.is_shown = not self.is_shown
        self._session.project.settings.set("show measurements", self.is_shown)
        self._layers.draw()

    def show_picked(self, names: Sequence[str]) -> None:
        """Join the landmarks that have been picked for a new measurement."""
        self._picked = names
        self._layers.draw()

    def _draw(self, shape: Array) -> None:
        scheme = self._session.landmarks.scheme
        self.columns = self._measure(shape) if scheme.measurements else {}
        points = dict(zip(scheme.names, shape, strict=True))
        picked = np.reshape([points[name] for name in self._picked if name in points], (-1, 2))
        drawn = {
            one: figure(one.kind, np.array([points[name] for name in one.landmarks]), number)
            for number, one in enumerate(scheme.measurements if self.is_shown else ())
            if one.landmarks and {*one.landmarks} <= points.keys()
        }
        lines = np.concatenate([np.empty((0, 2, 2)), *(ends for ends, _ in drawn.values())])
        places, texts = [], []
        for one, (own, place) in drawn.items():
            if text := value_text(self.columns[one.name], with_error=False):
                places.append(clear_place(own[0], lines) if one.kind == "distance" else place)
                texts.append(f"{_short_name(one)} {text}")
        ends = np.concatenate([np.stack([picked[:-1], picked[1:]], axis=1), lines])
        self._layers.lines(LayerName.MEASUREMENTS, ends[np.isfinite(ends).all(axis=(1, 2))])
        self._layers.texts(LayerName.MEASURED_VALUES, np.reshape(places, (-1, 2)), texts)
        self.measured.emit()

    def _measure(self, shape: Array) -> dict[str, MeasurementColumn]:
        session, record = self._session, self._session.record
        source = session.project.source(session.key)
        if self._header[0] != source:
            self._header = source, readable_info(source)
        # A point that is being dragged is as good as pinned.
        uncertainty = record.uncertainty(session.landmarks.ids) * (shape == session.shape).all(axis=1)
        scale: dict[str, list] = {"scale": [record.scale], "unit": [record.unit]}
        labels = Labels([source], shape[None], session.landmarks.scheme, scale, uncertainty=uncertainty[None])
        return {column.name: column for column in Ruler(labels, [self._header[1]]).columns()}


def _short_name(measurement: Measurement) -> str:
    name = measurement.name
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
