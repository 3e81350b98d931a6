"""The values of a scheme's measurements on shapes, and their expected errors."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.counting import repeated
from napari_aam.core.curves import crossing, is_closed, own_points
from napari_aam.core.measurement import KINDS, Measurement
from napari_aam.core.scheme import Scheme
from napari_aam.core.words import listing

# The mean size of a round Gaussian error along one direction, over the error's mean length.
_ALONG_OVER_LENGTH = 2 / math.pi
# As a share of the object's size. It was chosen on held-out training images of chests, as about the least
# at which no organ's area erred by much more than was expected.
_CORRELATION_LENGTH = 0.1


class Measured(NamedTuple):
    """`values` (objects,) and their `slopes` (objects, landmarks) against each point, as complex numbers.

    Values are NaN where a point is missing, and where an area's outline has `crossed` (objects,) itself.
    `outline` holds the points (objects, landmarks) if the values come from a length or an area.
    """

    values: Array
    slopes: Array
    crossed: Array
    outline: Array | None = None

    def errors(self, uncertainty: Array, sizes: Array) -> Array:
        """The expected errors (objects,), if each point errs by a mean `uncertainty`.

        Points err independently, except on an outline. There the correlation of two errors falls
        exponentially with the points' distance, as a share of the objects' `sizes` (objects,).
        """
        terms = np.where(self.slopes == 0, 0, self.slopes * uncertainty)
        spreads = np.where(np.isnan(self.values), np.nan, np.linalg.norm(terms, axis=1))
        if self.outline is not None:
            for row in np.flatnonzero((spreads > 0) & (sizes > 0)):
                used = terms[row] != 0
                points, own = self.outline[row, used], terms[row, used]
                correlations = np.exp(-abs(points[:, None] - points) / (_CORRELATION_LENGTH * sizes[row]))
                spreads[row] = math.sqrt(abs(own.conj() @ correlations @ own))
        return _ALONG_OVER_LENGTH * spreads


def with_measurements(scheme: Scheme, added: Sequence[Measurement]) -> Scheme:
    """`scheme` with more measurements. Each replaces one of its name, and must be of known landmarks."""
    added = [_of_named_curve(one, scheme) for one in added]
    for one in added:
        if unknown := [part for part in one.landmarks if part not in scheme.names]:
            raise ValueError(
                f"The {one.kind} {one.name!r} needs landmark {unknown[0]!r}, but the landmarks are "
                f"{listing(scheme.names, 8)}."
            )
    new = [along_curve(one, scheme) for one in added]
    if twice := repeated(one.name for one in new):
        raise ValueError(f"Two measurements are both named {twice[0]!r}. Give each its own name.")
    by_name = {one.name: one for one in (*scheme.measurements, *new)}
    return replace(scheme, measurements=tuple(by_name.values()))


def _of_named_curve(measurement: Measurement, scheme: Scheme) -> Measurement:
    """A length or an area with every landmark spelt out, if it is given a curve's name."""
    first, *rest = measurement.parts
    curves = scheme.curves_by_name
    if KINDS[measurement.kind].counts or rest or first in scheme.names or first not in curves:
        return measurement
    return replace(measurement, parts=tuple(scheme.names[index] for index in curves[first]))


def suggested_name(kind: str, parts: Sequence[str], scheme: Scheme) -> str:
    """What to call a measurement: after its curve if it is of a whole one, and else after its parts."""
    if len(parts) == 1 and not KINDS[kind].counts:
        for name, curve in scheme.curves_by_name.items():
            if parts[0] in (name, *(scheme.names[index] for index in curve)):
                return "_".join([*name.split(), kind])
    return "_".join([kind, *parts[:4]])


def with_names(scheme: Scheme, names: Sequence[str]) -> Scheme:
    """`scheme` with its landmarks renamed in order, in its measurements too."""
    new = dict(zip(scheme.names, names, strict=False))
    measurements = [
        one if one.is_derived else replace(one, parts=tuple(new.get(part, part) for part in one.parts))
        for one in scheme.measurements
    ]
    return replace(scheme, names=tuple(names), measurements=tuple(measurements))


def along_curve(measurement: Measurement, scheme: Scheme) -> Measurement:
    """A length or an area with every landmark spelt out, if one or two of them stand for a curve."""
    parts, kind = measurement.parts, measurement.kind
    if KINDS[kind].counts or len(parts) > 2 or not {*parts} <= {*scheme.names}:
        return measurement
    picked = [scheme.names.index(part) for part in parts]
    curves = [curve for curve in scheme.curves if {*picked} <= {*curve}]
    if len(curves) > 1:
        raise ValueError(
            f"Several curves pass through {' and '.join(parts)}. For the {kind} {measurement.name!r}, choose "
            "a landmark that is on just one."
        )
    run: Sequence[int] = picked
    if curves:
        run = curves[0] if len(picked) == 1 else _stretch(curves[0], *picked)
    if len(set(run)) < (3 if kind == "area" else 2):
        raise ValueError(f"The {kind} {measurement.name!r} needs {KINDS[kind].needs}.")
    return replace(measurement, parts=tuple(scheme.names[index] for index in run))


def _stretch(curve: Sequence[int], start: int, end: int) -> Sequence[int]:
    """The part of `curve` from `start` to `end`. Around a closed curve it runs in the curve's own order."""
    points = list(own_points(curve))
    if not is_closed(curve) and points.index(start) > points.index(end):
        points.reverse()
    turned = points[points.index(start) :] + points[: points.index(start)]
    return turned[: turned.index(end) + 1]


def unclear_curves(scheme: Scheme) -> dict[str, str]:
    """Why each length or area is empty whose landmarks no longer tell which curve is meant."""
    reasons = {}
    for one in scheme.measurements:
        try:
            along_curve(one, scheme)
        except ValueError as error:
            reasons[one.name] = str(error)
    return reasons


def measure_shapes(scheme: Scheme, shapes: Array) -> dict[str, Measured]:
    """Each measurement of `scheme` on `shapes` (objects, landmarks, 2), whose two axes have one unit."""
    points, found = shapes[..., 0] + 1j * shapes[..., 1], dict[str, Measured]()
    indices, unclear = {name: index for index, name in enumerate(scheme.names)}, unclear_curves(scheme)
    with np.errstate(divide="ignore", invalid="ignore"):
        for one in scheme.measurements:
            if one.is_derived:
                result = _combined(one.kind, found[one.parts[0]], found[one.parts[1]])
            elif one.name not in unclear and all(part in indices for part in one.parts):
                result = _of_landmarks(one.kind, points, [indices[p] for p in along_curve(one, scheme).parts])
            else:
                result = _spread(np.full(len(points), np.nan), points[:, :0], [], points)
            found[one.name] = result._replace(
                values=np.where(np.isfinite(result.values), result.values, np.nan)
            )
    return found


def _of_landmarks(kind: str, points: Array, chosen: list[int]) -> Measured:
    if kind == "ratio":
        return _combined(kind, _length(points, chosen[:2]), _length(points, chosen[2:]))
    if kind == "angle":
        return _angle(points, chosen if len(chosen) == 4 else [chosen[1], chosen[0], chosen[1], chosen[2]])
    measured = _area(points, list(own_points(chosen))) if kind == "area" else _length(points, chosen)
    return measured if kind == "distance" else measured._replace(outline=points)


def _length(points: Array, chosen: list[int]) -> Measured:
    steps = np.diff(points[:, chosen], axis=1)
    directions = np.pad(np.exp(1j * np.angle(steps)), ((0, 0), (1, 1)))
    return _spread(abs(steps).sum(axis=1), -np.diff(directions, axis=1), chosen, points)


def _angle(points: Array, chosen: list[int]) -> Measured:
    a, b, c, d = points[:, chosen].T
    turn = np.where((a == b) | (c == d), np.nan, np.angle((d - c) / (b - a), deg=True))
    first, second = 1j / (b - a).conj(), 1j / (d - c).conj()
    slopes = np.column_stack([first, -first, -second, second]) * np.copysign(180 / math.pi, turn)[:, None]
    return _spread(abs(turn), slopes, chosen, points)


def _area(points: Array, chosen: list[int]) -> Measured:
    corners = points[:, chosen] - points[:, chosen[:1]]
    after, before = np.roll(corners, -1, axis=1), np.roll(corners, 1, axis=1)
    signed = (corners.conj() * after).imag.sum(axis=1) / 2
    slopes = 1j * (before - after) * np.copysign(0.5, signed)[:, None]
    loops = np.dstack([corners.real, corners.imag])[:, [*range(len(chosen)), 0]]
    crossed = np.array([crossing(loop) is not None for loop in loops], bool)
    return _spread(np.where(crossed, np.nan, abs(signed)), slopes, chosen, points)._replace(crossed=crossed)


def _combined(kind: str, first: Measured, second: Measured) -> Measured:
    crossed = first.crossed | second.crossed
    outline = second.outline if first.outline is None else first.outline
    if kind == "difference":
        return Measured(first.values - second.values, first.slopes - second.slopes, crossed, outline)
    ratio = first.values / second.values
    slopes = (first.slopes - ratio[:, None] * second.slopes) / second.values[:, None]
    return Measured(ratio, slopes, crossed, outline)


def _spread(values: Array, slopes: Array, chosen: list[int], points: Array) -> Measured:
    """`slopes` (objects, chosen) as slopes against all `points`. A landmark may be chosen twice."""
    whole = np.zeros(points.shape, complex)
    np.add.at(whole.T, np.array(chosen, int), slopes.T)
    return Measured(values, whole, np.zeros(len(points), bool))
