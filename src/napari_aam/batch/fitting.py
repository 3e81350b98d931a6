"""Fits of many images, as labels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from napari_aam.aam.trained import Model
from napari_aam.batch.inputs import Target
from napari_aam.core.files import PathLike
from napari_aam.core.labels import Labels
from napari_aam.images.reading import ImageFile


class Outcome(NamedTuple):
    """`labels` are proposals. `failed` lists their rows that are probably wrong; `errors` have no row."""

    labels: Labels
    failed: list[int]
    errors: list[str]


def fit_targets(
    model: Model, targets: Sequence[Target], channel: int | None = None, **options: Any
) -> Outcome:
    """Fit each of `targets`, with the `options` of `Model.fit`. One bad image does not stop the rest."""
    images, boxes, starts = zip(*targets, strict=True)
    sources = [ImageFile(image, channel) for image in images]
    fitted: list[PathLike] = []
    shapes, failed, errors = [], [], []
    columns: dict[str, list] = {
        name: [] for name in ("status", "score", "verdict", "uncertainty", "mirrored")
    }
    for image, fit in zip(
        images, model.fit_each(sources, boxes=boxes, starts=starts, **options), strict=True
    ):
        if isinstance(fit, Exception):
            errors.append(str(fit) if str(image) in str(fit) else f"{image}: {fit}")
            continue
        if fit.failed:
            failed.append(len(fitted))
        fitted.append(image)
        shapes.append(fit.shape)
        known = (
            "proposed",
            round(fit.score, 3),
            fit.verdict,
            round(float(fit.uncertainty.mean()), 2),
            fit.mirrored,
        )
        for column, value in zip(columns.values(), known, strict=True):
            column.append(value)
    return Outcome(Labels(fitted, np.array(shapes), model.scheme, columns), failed, errors)
