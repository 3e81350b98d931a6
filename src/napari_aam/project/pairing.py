"""Which of a project's objects and landmarks the rows and columns of imported labels are."""

import itertools
from collections.abc import Sequence

import numpy as np

from napari_aam.core.arrays import Array, box_around
from napari_aam.core.labels import Labels
from napari_aam.model.procrustes import fit_similarity, object_size
from napari_aam.project.landmarks import LandmarkSet
from napari_aam.project.records import Key, Record, Status
from napari_aam.project.store import Project

_SAME_OBJECT = 0.25  # The mean distance, in object sizes, within which two shapes are of one object.
_COMPARED = 12  # How many shapes of each side are compared, to tell which landmarks unnamed points are.
_CLEARLY_BETTER = 3  # How many times closer one reading must be than any other.


def paired_objects(project: Project, first: Key, shapes: Array, stated: Sequence[int] = ()) -> list[int]:
    """The object that each of `shapes` (rows, landmarks, 2) is, in the image of `first`.

    An export leaves out unfinished objects, so the order of rows does not tell. A row is the object that
    lies in the same place, which may have been renumbered since. Failing that it has its `stated` number,
    counted from 0, if that is free. The other rows take the remaining numbers in order.
    """
    stored = {key.object: project.record(key).shape(project.landmarks.ids) for key in project.objects(first)}
    pairs = [
        (distance, row, number)
        for (row, shape), (number, own) in itertools.product(enumerate(shapes), stored.items())
        if (distance := _distance_apart(shape, own)) < _SAME_OBJECT
    ]
    numbers: dict[int, int] = {}
    for row, number in [*(pair[1:] for pair in sorted(pairs)), *enumerate(stated)]:
        if row not in numbers and number not in numbers.values():
            numbers[row] = number
    free = (number for number in itertools.count() if number not in numbers.values())
    return [numbers[row] if row in numbers else next(free) for row in range(len(shapes))]


def _distance_apart(shape: Array, other: Array) -> float:
    """The distance between the boxes around two shapes, in object sizes. Their landmarks may differ."""
    if np.isnan(shape).all() or np.isnan(other).all():
        return np.inf
    return float(np.hypot(*(box_around(shape) - box_around(other)).T).mean()) / max(object_size(other), 1.0)


def landmark_ids(
    project: Project, labels: Labels, keys: Sequence[Key | None]
) -> tuple[LandmarkSet, Sequence[int]]:
    """The project's landmarks with those of `labels`, whose rows are `keys`, and the id of each column.

    Unnamed points may be from before a landmark was removed or moved. If the project has had several
    schemes of their count, the shapes must show which one it is, or ValueError is raised.
    """
    present = project.landmarks
    readings = {present.ids}
    if labels.scheme.is_count and len(labels.scheme) == len(present):
        schemes = project.history.schemes()
        readings |= {one.ids for one in schemes if len(one) == len(present) and not one.growing}
    if len(readings) == 1:
        return present.merged(labels.scheme)
    rows = [(shape, key) for shape, key in zip(labels.shapes, keys, strict=True) if key]
    pairs = [
        (shape, project.record(key)) for shape, key in rows if project.summary(key).status is Status.CONFIRMED
    ]
    if not pairs:
        records = map(project.record, project.having(Status.CONFIRMED)[:_COMPARED])
        pairs = list(itertools.product(labels.shapes[:_COMPARED], records))
    (best, ids), (second, _), *_ = sorted((_misfit(pairs[: _COMPARED**2], ids), ids) for ids in readings)
    # A reading that nothing can be compared with is not thereby ruled out.
    if not (_CLEARLY_BETTER * best < second - 1e-3 and (np.isfinite(second) or best < 1e-3)):
        raise ValueError(
            "These points have no names, and the project's landmarks have been removed, added or reordered, "
            "so they could be in the earlier order or in the present one. Import a file that names its "
            "landmarks, or first accept an image with the present ones."
        )
    return present, ids


def _misfit(pairs: Sequence[tuple[Array, Record]], ids: Sequence[int]) -> float:
    """The median distance, in object sizes and after alignment, between shapes and records read by `ids`."""
    misfits = []
    for shape, record in pairs:
        own = record.shape(ids, pinned_only=True)
        # A landmark that the record lacks might be the very one that differs.
        if record.points.keys() >= set(ids) and np.isfinite(own + shape).all(axis=1).sum() > 2:
            aligned = (fit_similarity(shape, own, mirrored)(shape) for mirrored in (False, True))
            misfits.append(
                min(np.nanmean(np.hypot(*(one - own).T)) for one in aligned) / max(object_size(own), 1.0)
            )
    return float(np.median(misfits)) if misfits else np.inf
