"""Changes to a scheme's curves, and what they do to records. Each function gives new ones."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count as numbers_from
from numbers import Integral

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.curves import lengths_along, nearest_places, resample, signed_area, stem_of
from napari_aam.core.outlines import Semilandmarks
from napari_aam.labelling import curve_geometry as geometry
from napari_aam.project.landmarks import LandmarkSet
from napari_aam.project.records import Point, Record

MOST_POINTS = 500


def check_count(count: int, fewest: int) -> None:
    if not isinstance(count, Integral) or not max(fewest, 3) <= count <= MOST_POINTS:
        raise ValueError(f"This curve needs {max(fewest, 3)} to {MOST_POINTS} points, and not {count}.")


def with_new_curve(
    landmarks: LandmarkSet, name: str, path: Array, count: int, closed: bool, through: dict[int, Array]
) -> tuple[LandmarkSet, dict[int, Array]]:
    """The scheme with a curve of `count` points along `path`, and the places of its new landmarks by index.

    `through` holds the places of the landmarks that it passes, by index and in order.
    """
    scheme = landmarks.scheme
    if not (name := name.strip()):
        raise ValueError("A curve needs a name.")
    if name in scheme.curves_by_name:
        raise ValueError(f"There is a curve called {name} already. Choose another name.")
    # A stop is where a stretch ends: an existing landmark, or None for a new one.
    stops: list[tuple[int | None, Array]] = list(through.items())
    if closed:
        stops = stops or [(None, path[0])]
        stops, path = [*stops, stops[0]], geometry.restarted(path, stops[0][1])
    else:
        near = lengths_along(path)[-1] / max(count, 1) / 2
        if not stops or np.linalg.norm(stops[0][1] - path[0]) > near:
            stops.insert(0, (None, path[0]))
        if len(stops) < 2 or np.linalg.norm(stops[-1][1] - path[-1]) > near:
            stops.append((None, path[-1]))
    check_count(count, fixed := len(stops) - closed)
    pieces = geometry.split_at(path, np.array([place for _, place in stops]))[1:-1]
    if closed:
        pieces = geometry.split_at(path, np.reshape([place for _, place in stops[1:-1]], (-1, 2)))
    counts = geometry.shared_out(count - fixed, [lengths_along(piece)[-1] for piece in pieces])
    places: dict[int, Array] = {}

    def landmark(index: int | None, place: Array) -> int:
        if index is None:
            places[index := len(landmarks) + len(places)] = place
        return index

    curve = []
    for stop, piece, inner in zip(stops, pieces, counts, strict=False):
        curve += [landmark(*stop), *(landmark(None, place) for place in resample(piece, inner + 2)[1:-1])]
    curve.append(curve[0] if closed else landmark(*stops[-1]))
    grown = _grown(landmarks, name, len(places))
    return replace(grown, scheme=replace(grown.scheme, curves=(*scheme.curves, tuple(curve)))), places


def redrawn(curve: Sequence[int], path: Array, fixed: dict[int, Array], usual: Array) -> dict[int, Array]:
    """Places along `path` for the points of `curve`, but for its `fixed` landmarks, whose places are given.

    `usual` (len(curve), 2) is the same curve as it was, or on another image. It says which way the points
    run, and where a closed curve begins.
    """
    line = np.array([fixed.get(index, place) for index, place in zip(curve, usual, strict=True)])
    if curve[0] == curve[-1]:
        path = path[::-1] if signed_area(path) * signed_area(usual) < 0 else path
        centred = usual[0] - resample(usual, 65).mean(axis=0) + resample(path, 65).mean(axis=0)
        path = geometry.restarted(path, fixed.get(curve[0], centred))
    elif np.isfinite(line).all() and (path[-1] - path[0]) @ (line[-1] - line[0]) < 0:
        path = path[::-1]
    runs = geometry.stretches(curve, set(curve) - set(fixed))
    pieces = geometry.split_at(path, np.reshape([fixed[run[0]] for run in runs[1:]], (-1, 2)))
    places: dict[int, Array] = {}
    for run, piece in zip(runs, pieces, strict=True):
        if run[0] in fixed and curve[0] != curve[-1]:
            start = nearest_places(fixed[run[0]][None], piece)[1][0]
            piece = np.vstack([fixed[run[0]], geometry.between(piece, start, len(piece) - 1)])
        piece = (
            geometry.split_at(piece, fixed[run[-1]][None])[0] if run[-1] in fixed.keys() - run[:1] else piece
        )
        places |= zip(run, resample(piece, len(run)), strict=True)
    return {index: place for index, place in places.items() if index not in fixed}


def recounted(
    landmarks: LandmarkSet, number: int, count: int, usual: Array
) -> tuple[LandmarkSet, list[tuple[list[int], list[int]]]]:
    """The scheme with `count` points in curve `number`, and the ids of each stretch before and after.

    `usual` (landmarks, 2) is a shape, by whose lengths the points are shared among the stretches.
    """
    scheme, curve = landmarks.scheme, landmarks.scheme.curves[number]
    runs = geometry.stretches(curve, set(Semilandmarks(scheme).indices.tolist()))
    before = [[landmarks.ids[index] for index in run] for run in runs]
    old, name = [index for run in runs for index in run[1:-1]], list(scheme.curves_by_name)[number]
    check_count(count, fixed := len(set(curve)) - len(old))
    if count == len(set(curve)):
        return landmarks, list(zip(before, before, strict=True))
    others = (*scheme.curves[:number], *scheme.curves[number + 1 :], *scheme.edges, *scheme.pairs)
    if used := sorted(set(old) & {index for group in others for index in group}):
        raise ValueError(
            f"{scheme.names[used[0]]} is also in another curve, an edge or a pair, so the number of points "
            f"in {name} cannot change. Undo that link first."
        )
    lengths = [np.nan_to_num(lengths_along(usual[list(run)])[-1], nan=len(run)) for run in runs]
    # Names pass from old points to new ones here, so the measurements are set aside until that is done.
    grown, new = replace(landmarks, scheme=replace(scheme, measurements=())), []
    for run, inner in zip(runs, geometry.shared_out(count - fixed, lengths), strict=True):
        new.append([run[0], *range(len(grown), len(grown) + inner), run[-1]])
        grown = _grown(grown, "new point", inner)
    route = (curve[0], *(index for run in new for index in run[1:]))
    curves = (*scheme.curves[:number], route, *scheme.curves[number + 1 :])
    grown = replace(grown, scheme=replace(grown.scheme, curves=curves))
    after = [[grown.ids[index] for index in run] for run in new]
    # The new points take the old ones' place in the list. A last point that the curve gave its name follows.
    at, kept = min(old, default=curve[0] + 1), [index for index in range(len(landmarks)) if index not in old]
    order = [*(i for i in kept if i < at), *range(len(landmarks), len(grown)), *(i for i in kept if i >= at)]
    stem = stem_of(curve, scheme.names) or name
    # Without a stem every landmark of a curve slides, which a name of its own would put an end to.
    sliding_start = curve[0] in Semilandmarks(scheme).indices
    named = [i for i in dict.fromkeys(route) if i >= len(landmarks) or scheme.names[i].startswith(f"{stem} ")]
    named = list(dict.fromkeys([curve[0]] * sliding_start + named))
    changed = _renumbered(grown.selected(order), [order.index(index) for index in named], stem)
    return changed.following(landmarks), list(zip(before, after, strict=True))


def with_points_respaced(record: Record, runs: Sequence[tuple[list[int], list[int]]]) -> Record:
    """With the inner points of each stretch replaced by evenly spaced ones. `runs` are from `recounted`.

    A new point is pinned, missing or unplaced as the old ones beside it were, and the status stays.
    """
    points = dict(record.points)
    for old, new in runs:
        line, places = record.shape(old), np.linspace(0, len(old) - 1, len(new))[1:-1]
        for id in old[1:-1]:
            points.pop(id, None)
        for id, at, place in zip(new[1:-1], places, geometry.respaced(line, len(places)), strict=True):
            beside = [record.points.get(old[int(side(at))]) for side in (np.floor, np.ceil)]
            if beside[0] and beside[1]:
                like = min(beside[0], beside[1], key=lambda point: point.pinned)
                points[id] = Point(float(place[0]), float(place[1]), *like[2:])
    return replace(record, points=points)


def _grown(landmarks: LandmarkSet, stem: str, count: int) -> LandmarkSet:
    names = (name for n in numbers_from(1) if (name := f"{stem} {n}") not in landmarks.names)
    grown = landmarks
    for _ in range(count):
        grown = grown.added(next(names))
    return grown


def _renumbered(landmarks: LandmarkSet, indices: Sequence[int], stem: str) -> LandmarkSet:
    taken = {name for index, name in enumerate(landmarks.names) if index not in indices}
    names = (name for n in numbers_from(1) if (name := f"{stem} {n}") not in taken)
    # In two passes, as no two landmarks may have one name even for a moment.
    for index in indices:
        landmarks = landmarks.renamed(index, f"renumbered {landmarks.ids[index]}")
    for index in indices:
        landmarks = landmarks.renamed(index, next(names))
    return landmarks
