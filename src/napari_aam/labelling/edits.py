"""What a person can do to the points of one object. Each function gives a new record."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from napari_aam.core.arrays import Array
from napari_aam.core.curves import own_points
from napari_aam.core.labels import FARTHEST
from napari_aam.core.outlines import Semilandmarks
from napari_aam.core.words import listing
from napari_aam.labelling import curve_geometry
from napari_aam.model.procrustes import Similarity
from napari_aam.project.landmarks import LandmarkSet
from napari_aam.project.records import Origin, Point, Record, Status

MISSING = Point(np.nan, np.nan)


def touched(record: Record) -> Record:
    """Confirmed work stays confirmed as it is adjusted; anything else is now in progress."""
    return record if record.status is Status.CONFIRMED else replace(record, status=Status.IN_PROGRESS)


def placed(
    record: Record, positions: Mapping[int, ArrayLike | None], origin: Origin = Origin.PERSON
) -> Record:
    """With the landmarks of these ids pinned where given, or marked missing for None."""
    points = ((id, MISSING if at is None else Point(*_position(at), origin)) for id, at in positions.items())
    return touched(record.with_points(points))


def unpinned(record: Record, ids: Sequence[int]) -> Record:
    """With these landmarks free for the model to move. A missing one is as if never placed."""
    points = {
        id: point._replace(pinned=False) if id in ids else point
        for id, point in record.points.items()
        if not (id in ids and point.missing)
    }
    return touched(replace(record, points=points))


def moved(
    record: Record, landmarks: LandmarkSet, move: Callable[[Array], Array], swap: bool = False
) -> Record:
    """With the whole shape moved, and mirror partners exchanged if `swap`. No point is left pinned."""
    shape = record.shape(landmarks.ids)
    if np.isnan(shape).all():
        raise ValueError("There are no points to move yet.")
    shape = move(shape)
    order = landmarks.scheme.mirror_order if swap else range(len(landmarks))
    points = {id: point for id, point in record.points.items() if id not in landmarks.ids}
    for id, source in zip(landmarks.ids, order, strict=True):
        if (point := record.points.get(landmarks.ids[source])) is not None:
            points[id] = point if point.missing else Point(*_position(shape[source]), pinned=False)
    return replace(record.unscored(), points=points, status=Status.IN_PROGRESS)


def mirrored(record: Record, landmarks: LandmarkSet, sideways: bool = False) -> Record:
    """Flipped from left to right as seen, which is from top to bottom in an image that is stored `sideways`.

    Mirror partners change places, so that left stays left.
    """
    turn = -1 if sideways else 1
    return moved(record, landmarks, lambda shape: about_centre(shape, turn, mirror=True), swap=True)


def about_centre(shape: Array, factor: complex, mirror: bool = False) -> Array:
    """`shape` turned and scaled by a complex `factor` about its centroid."""
    centre = np.nanmean(shape, axis=0)
    return Similarity(factor, 0, mirror)(shape - centre) + centre


def copied(record: Record, source: Record, move: Callable[[Array], Array] = np.asarray) -> Record:
    """With the points of `source`, after a `move`, in place of all that are not pinned."""
    points = [
        (id, Point(*_position(move(np.array(point[:2]))), pinned=False))
        for id, point in source.points.items()
        if not point.missing and not (id in record.points and record.points[id].pinned)
    ]
    return touched(record.with_points(points)).unscored() if points else record


def with_curve_respaced(record: Record, landmarks: LandmarkSet, curve: Sequence[int]) -> Record:
    """With the semilandmarks of a curve evenly spaced between its fixed landmarks."""
    shape = record.shape(landmarks.ids)
    if gaps := [landmarks.names[index] for index in own_points(curve) if np.isnan(shape[index, 0])]:
        raise ValueError(f"Place {listing(gaps, 3)} before respacing the curve.")
    if not np.ptp(shape[list(curve)], axis=0).any():
        raise ValueError("The points of the curve are all in one place.")
    for run in curve_geometry.stretches(curve, set(Semilandmarks(landmarks.scheme).indices.tolist())):
        inner = curve_geometry.respaced(shape[list(run)], len(run) - 2)
        record = placed(record, {landmarks.ids[i]: at for i, at in zip(run[1:-1], inner, strict=True)})
    return record


def confirmed(record: Record, landmarks: LandmarkSet) -> Record:
    """With every point pinned, since a person has looked at it."""
    if not len(landmarks):
        raise ValueError("Click the landmarks on the image first.")
    if lacking := [
        name for name, id in zip(landmarks.names, landmarks.ids, strict=True) if id not in record.points
    ]:
        raise ValueError(f"Not accepted: place landmark {listing(lacking, 3)}, or mark it missing.")
    points = ((id, record.points[id]._replace(pinned=True)) for id in landmarks.ids)
    return replace(record.with_points(points), status=Status.CONFIRMED)


def cleared(record: Record) -> Record:
    """With no points, but still with its ID, group and scale, unless those were another image's."""
    if record.status is Status.TO_CHECK:
        return Record()
    return replace(record.unscored(), points={}, status=Status.UNLABELLED, model="", trained_on=0)


def _position(at: ArrayLike) -> tuple[float, float]:
    position = np.asarray(at, float)
    if position.shape != (2,) or not (abs(position) < FARTHEST).all():
        raise ValueError(f"A position is a row and a column in pixels, which {at!r} is not.")
    return float(position[0]), float(position[1])
