"""Every image of a stack, fitted into one Points layer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.gui.drawn import NAME
from napari_aam.gui.planes import Pixels, Plane
from napari_aam.gui.results import ResultLayers, marker_size
from napari_aam.gui.shapes import COLOUR, point_style

if TYPE_CHECKING:
    from napari_aam.aam.trained import Model

_LISTED = 5


@dataclass(frozen=True)
class StackFit:
    """Arrays with a row for each of `planes`. `shapes` is NaN for those in `errors`."""

    planes: Sequence[Plane]
    names: tuple[str, ...]
    shapes: Array
    uncertainty: Array
    scores: Array
    failed: Array
    errors: dict[int, str]

    def summary(self) -> str:
        lines = [f"Fitted {len(self.planes) - len(self.errors)} of {len(self.planes)} images."]
        if doubtful := [
            ",".join(map(str, self.planes[row].index)) for row in np.flatnonzero(self.failed).tolist()
        ]:
            more = f" and {len(doubtful) - _LISTED} more" if len(doubtful) > _LISTED else ""
            lines.append(f"Probably failed, shown in red: {'; '.join(doubtful[:_LISTED])}{more}.")
        lines += [f"{self.planes[row]}: {error}" for row, error in list(self.errors.items())[:_LISTED]]
        return "\n".join(lines)


def fit_stack(
    model: Model, planes: Sequence[Plane], pixels: Pixels, starts: Sequence[dict[str, Any]], **options: Any
) -> StackFit:
    """Only the points of each fit are kept, so a lazy stack is never in memory as a whole."""
    count = len(planes)
    shapes, uncertainty = np.full((count, len(model.scheme), 2), np.nan), np.zeros((count, len(model.scheme)))
    scores, failed, errors = np.zeros(count), np.zeros(count, bool), {}
    boxes, rough, pins = ([start.get(kind) for start in starts] for kind in ("box", "start", "pins"))
    for row, fit in enumerate(model.fit_each(pixels, boxes=boxes, starts=rough, pins=pins, **options)):
        if isinstance(fit, Exception):
            errors[row] = str(fit)
        else:
            shapes[row], uncertainty[row], scores[row], failed[row] = (
                fit.shape,
                fit.uncertainty,
                fit.score,
                fit.failed,
            )
    if len(errors) == count:
        raise ValueError(f"{planes[0]}: {errors[0]}")
    return StackFit(planes, model.scheme.names, shapes, uncertainty, scores, failed, errors)


def draw_stack(layers: ResultLayers, stack: StackFit) -> None:
    planes, each = stack.planes, len(stack.names)
    points = np.concatenate([plane.lift(shape) for plane, shape in zip(planes, stack.shapes, strict=True)])
    features = {
        NAME: stack.names * len(planes),
        "uncertainty": stack.uncertainty.ravel(),
        "score": stack.scores.repeat(each),
        "failed": stack.failed.repeat(each),
    }
    size = float(np.median([marker_size(shape) for shape in stack.shapes[:100]]))
    layer = layers.points(
        f"{planes[0].layer.name} landmarks", points, planes[0], features, **point_style(size)
    )
    layer.face_color = np.where(layer.features["failed"], "#ff4040", COLOUR).tolist()
