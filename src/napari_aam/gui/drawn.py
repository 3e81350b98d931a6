"""Reading landmarks and boxes from Points, Shapes and Vectors layers."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Image, Layer, Points, Shapes
from natsort import natsorted

from napari_aam.core.arrays import Array
from napari_aam.core.scheme import Scheme
from napari_aam.gui.planes import LAST_AXES, Plane

# The feature of a Points layer that says which landmark each point is. Without it, their order does.
NAME = "landmark"
# The feature that tells a model's points from a person's.
STATUS, PROPOSED, CONFIRMED = "status", "proposed", "confirmed"
# The feature that tells the objects of one image apart.
OBJECT = "object"


class DrawnObjects(NamedTuple):
    """For each object of a Points layer: its slice, its number there, its rows, and its shape."""

    indices: list[tuple[int, ...]]
    numbers: list[Any]
    rows: list[Array]
    shapes: Array
    scheme: Scheme


def labelled_planes(
    image: Image, points: Points, axes: tuple[int, int] = LAST_AXES
) -> tuple[list[Plane], Array, Scheme]:
    """The plane of each object that a person drew, the shapes (objects, landmarks, 2), and the scheme."""
    planes, drawn = objects_on(image, points, axes, proposals=False)
    return planes, drawn.shapes, drawn.scheme


def objects_on(
    image: Image, points: Points, axes: tuple[int, int], proposals: bool
) -> tuple[list[Plane], DrawnObjects]:
    """The objects that `points` has on `image`, and the plane of each."""
    first = Plane.first(image, axes)
    if points.ndim < image.ndim and np.prod(first.stack_shape) > 1:
        raise ValueError(
            f"{points.name} has fewer axes than {image.name}, so its points belong to no one image. "
            "Add the Points layer after opening the stack."
        )
    located = first.locate(points, points.data)
    located[:, :-2] = np.nan_to_num(located[:, :-2])
    if not (groups := rows_by_object(points, located, first.stack_shape)):
        raise ValueError(f"{points.name} has no points on {image.name}. Click the landmarks on an image.")
    groups = {key: rows for key, rows in groups.items() if proposals or not _are_proposed(points, rows)}
    if not groups:
        raise ValueError(f"{points.name} holds only a model's proposals. Confirm some in the Label panel.")
    drawn = drawn_objects(points, located, groups, lambda index: str(replace(first, index=index)))
    return [replace(first, index=index) for index in drawn.indices], drawn


def rows_by_object(points: Points, located: Array, stack: tuple[int, ...]) -> dict[tuple, Array]:
    """The rows of each (slice, object), for the points `located` within a `stack` of that shape."""
    indices = np.round(located[:, :-2]).astype(int)
    numbers = points.features[OBJECT].tolist() if OBJECT in points.features else [1] * len(located)
    groups = defaultdict(list)
    for row in np.flatnonzero(((indices >= 0) & (indices < stack)).all(axis=1)).tolist():
        groups[tuple(indices[row].tolist()), numbers[row]].append(row)
    return {key: np.array(groups[key]) for key in sorted(groups, key=lambda key: key[0])}


def drawn_objects(
    points: Points,
    located: Array,
    groups: dict[tuple, Array],
    title: Callable[[tuple[int, ...]], str],
    scheme: Scheme | None = None,
) -> DrawnObjects:
    """The shape of each of the `groups`. Messages call a slice by its `title`."""
    if scheme is None and NAME in points.features:
        scheme = _scheme_of(_names(points), groups.values())
    elif scheme is None:
        [(usual, _)] = Counter(map(len, groups.values())).most_common(1)
        scheme = Scheme.numbered(usual)
    shapes = [_shape(title(index), points, located, rows, scheme) for (index, _), rows in groups.items()]
    indices, numbers = [index for index, _ in groups], [number for _, number in groups]
    return DrawnObjects(indices, numbers, list(groups.values()), np.array(shapes), scheme)


def shape_on(plane: Plane, points: Points, scheme: Scheme) -> Array | None:
    """The landmarks that `points` has on `plane`, NaN where one is missing."""
    located = plane.locate(points, points.data)
    rows = _rows_on(plane, located)
    return _shape(plane, points, located, rows, scheme) if len(rows) else None


def starts_on(planes: Sequence[Plane], layer: Layer, scheme: Scheme) -> list[dict[str, Any]]:
    """For each plane, the `start`, `pins` or `box` of `Model.fit` that `layer` gives there, if any."""
    vertices, owners = _vertices(layer)
    located = planes[0].locate(layer, vertices)
    starts: list[dict[str, Any]] = []
    for plane in planes:
        rows = _rows_on(plane, located)
        if not len(rows):
            starts.append({})
        elif isinstance(layer, Points) and (NAME in layer.features or len(rows) != 2 or len(scheme) == 2):
            shape = _shape(plane, layer, located, rows, scheme)
            pins = {index: tuple(point) for index, point in enumerate(shape) if np.isfinite(point).all()}
            starts.append({"start": shape} if len(pins) == len(shape) else {"pins": pins})
        else:
            # The box encloses the shape that was drawn last.
            corners = located[rows[owners[rows] == owners[rows[-1]]], -2:]
            starts.append({"box": np.array([corners.min(axis=0), corners.max(axis=0)])})
    return starts


def track_starts_on(
    planes: Sequence[Plane], layer: Layer, scheme: Scheme, shown: Plane
) -> list[dict[str, Any]]:
    """As `starts_on`, but without proposals. If the layer holds only proposals, keep the one `shown`."""
    starts = starts_on(planes, layer, scheme)
    if not isinstance(layer, Points) or STATUS not in layer.features:
        return starts
    located = shown.locate(layer, layer.data)[layer.features[STATUS] != PROPOSED]
    kept = [plane.holds(located).any() if len(located) else plane == shown for plane in planes]
    return [start if keep else {} for start, keep in zip(starts, kept, strict=True)]


def _are_proposed(points: Points, rows: Array) -> bool:
    return STATUS in points.features and bool((points.features[STATUS].to_numpy()[rows] == PROPOSED).all())


def _vertices(layer: Layer) -> tuple[Array, Array]:
    """Every vertex of a layer (vertices, ndim), and the index of the drawn shape that each belongs to."""
    if isinstance(layer, Shapes):
        owners = np.repeat(np.arange(len(layer.data)), [len(shape) for shape in layer.data])
        return np.concatenate([np.empty((0, layer.ndim)), *layer.data]), owners
    vertices = layer.data if isinstance(layer, Points) else layer.data.cumsum(axis=1).reshape(-1, layer.ndim)
    return vertices, np.zeros(len(vertices), int)


def _rows_on(plane: Plane, located: Array) -> Array:
    return np.flatnonzero(plane.holds(located))


def _names(points: Points, rows: Array | slice = slice(None)) -> Array:
    return points.features[NAME].array[rows].to_numpy().astype(str)


def _scheme_of(names: Array, rows: Any) -> Scheme:
    """The names in the order of the first image that has them all, or else in natural order."""
    every = set(names[np.concatenate(list(rows))])
    complete = (list(dict.fromkeys(names[found])) for found in rows if set(names[found]) == every)
    return Scheme(tuple(next(complete, natsorted(every))))


def _shape(plane: Plane | str, points: Points, located: Array, rows: Array, scheme: Scheme) -> Array:
    if NAME not in points.features:
        if len(rows) != len(scheme):
            raise ValueError(
                f"{points.name} has {len(rows)} points on {plane}, but there are {len(scheme)} landmarks. "
                "Place each once, in the same order on every image."
            )
        return located[rows, -2:]
    shape = np.full((len(scheme), 2), np.nan)
    for name, point in zip(_names(points, rows).tolist(), located[rows, -2:], strict=True):
        if name not in scheme.names:
            raise ValueError(
                f"{points.name} has a landmark {name!r} on {plane}, which is not among the landmarks."
            )
        if np.isfinite(shape[scheme.names.index(name)]).any():
            raise ValueError(f"{points.name} has landmark {name!r} twice on {plane}. Delete or rename one.")
        shape[scheme.names.index(name)] = point
    return shape
