"""Curves through points, joined by straight lines."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from napari_aam.core.arrays import Array

_NUMBERED = re.compile(r"(.+) \d+")
_FARTHEST, _MOST_PATH_POINTS = 1e9, 100_000
_PAIRS_AT_ONCE = 20_000


def checked_path(points: ArrayLike) -> Array:
    """A person's clicks or stroke as an array (points, 2). Raises ValueError if they make no line."""
    path = np.asarray(points, float)
    if path.ndim != 2 or path.shape[1] != 2 or not (abs(path) < _FARTHEST).all():
        raise ValueError("A path is a list of points, each a row and a column in pixels.")
    if len(path) > _MOST_PATH_POINTS:
        raise ValueError(f"A path has at most {_MOST_PATH_POINTS:,} points, and this has {len(path):,}.")
    if len(path) < 2 or not np.ptp(path, axis=0).any():
        raise ValueError("A path needs two points that are apart.")
    return path


def lengths_along(curve: Array) -> Array:
    """The distance along `curve` (points, 2) from its first point to each, (points,)."""
    return np.r_[0, np.linalg.norm(np.diff(curve, axis=0), axis=1).cumsum()]


def points_along(curve: Array, shares: Array) -> Array:
    """The points (..., 2) at these `shares` (...) of the length of `curve` (points, 2)."""
    along = lengths_along(curve)
    return np.stack([np.interp(shares * along[-1], along, axis) for axis in curve.T], axis=-1)


def resample(curve: Array, count: int) -> Array:
    """`curve` (points, 2) resampled to `count` points at equal distances along it."""
    return points_along(curve, np.linspace(0, 1, count))


def nearest_places(points: Array, curve: Array) -> tuple[Array, Array]:
    """The place (points, 2) on `curve` (vertices, 2) nearest to each of `points`, and its fractional index.

    Segments that lack an end are passed over.
    """
    starts, steps = curve[:-1], np.diff(curve, axis=0)
    shares = (((points[:, None] - starts) * steps).sum(axis=2) / ((steps**2).sum(axis=1) + 1e-18)).clip(0, 1)
    places = starts + shares[..., None] * steps
    best = np.nan_to_num(((places - points[:, None]) ** 2).sum(axis=2), nan=np.inf).argmin(axis=1)
    each = np.arange(len(points))
    return places[each, best], best + shares[each, best]


def signed_area(curve: Array) -> float:
    """The area within `curve` (points, 2), whose sign tells which way round it runs."""
    return float(_cross(curve, np.roll(curve, -1, axis=0)).sum() / 2)


def crossing(curve: Array) -> Array | None:
    """A place (2,) where `curve` (points, 2) crosses itself, or None. Touching is not crossing."""
    starts, steps = curve[:-1], np.diff(curve, axis=0)
    block = max(_PAIRS_AT_ONCE // len(curve), 1)
    for first in range(0, len(starts) - 2, block):
        own, later = np.s_[first : first + block, None], np.s_[first + 2 :]
        gaps, sines = starts[later] - starts[own], _cross(steps[own], steps[later])
        with np.errstate(divide="ignore", invalid="ignore"):
            shares = np.array([_cross(gaps, steps[later]), _cross(gaps, steps[own])]) / sines
        # The upper triangle has each pair of segments once, and no neighbours.
        if len(hits := np.argwhere(np.triu((abs(shares - 0.5) < 0.5 - 1e-9).all(axis=0)))):
            row, column = hits[0]
            return starts[first + row] + shares[0, row, column] * steps[first + row]
    return None


def _cross(first: Array, second: Array) -> Array:
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]


def is_closed(curve: Sequence[int]) -> bool:
    """Whether a scheme's `curve`, which holds indices of landmarks, ends on its first one."""
    return len(curve) > 2 and curve[0] == curve[-1]


def own_points(curve: Sequence[int]) -> Sequence[int]:
    """The indices of `curve`, without the repeat that closes it."""
    return curve[:-1] if is_closed(curve) else curve


def stem_of(curve: Sequence[int], names: Sequence[str]) -> str | None:
    """The word after which most inner points of `curve` are named, as "lung" is in "lung 7"."""
    stems = Counter(_stem(names[index]) for index in curve[1:-1])
    return next((stem for stem, count in stems.items() if 2 * count > stems.total()), None)


def _stem(name: str) -> str | None:
    return match[1] if (match := _NUMBERED.fullmatch(name)) else None


def curve_names(curves: Sequence[Sequence[int]], names: Sequence[str]) -> list[str]:
    """What to call each curve: the stem of its points' `names`, if that is its alone, or else its number."""
    stems = [stem_of(curve, names) for curve in curves]
    own = [stem if stems.count(stem) == 1 else None for stem in stems]
    # "curve 2" is also the stem that the Label panel suggests, and its curve may have moved up since.
    numbered = (f"curve {n}" + " (unnamed)" * (f"curve {n}" in own) for n in range(1, len(own) + 1))
    return [stem or number for stem, number in zip(own, numbered, strict=True)]


def sliders(curves: Sequence[Sequence[int]], names: Sequence[str]) -> list[tuple[int, int, int]]:
    """(before, point, after) for each point that may slide along its curve.

    The rest are fixed: the ends of open curves, points where curves meet or part, and landmarks with `names`
    of their own on a curve whose points are named after it.
    """
    fixed = {index for curve in curves if curve and not is_closed(curve) for index in (curve[0], curve[-1])}
    for curve in curves:
        if stem := stem_of(curve, names):
            fixed.update(index for index in curve if _stem(names[index]) != stem)
    runs = [(curve[-2], *curve) if is_closed(curve) else curve for curve in curves]
    triples = [triple for run in runs for triple in zip(run, run[1:], run[2:], strict=False)]
    by_point = {triple[1]: triple for triple in triples}
    fixed.update(triple[1] for triple in triples if set(triple) != set(by_point[triple[1]]))
    return [triple for index, triple in by_point.items() if index not in fixed]
