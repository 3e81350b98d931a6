"""Carrying a person's corrections to the frames nearby.

A model errs alike on neighbouring frames, so it would otherwise undo each correction at the next frame.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from napari_aam.batch.following import TRACE
from napari_aam.batch.placed import Placed
from napari_aam.core.arrays import Array
from napari_aam.model.procrustes import fit_similarity, object_size

REACH = 100  # Frames over which a correction fades away.

_ASTRAY = 0.15  # Object sizes between the model's fit and the person's, past which it is not of that object.
_CHANGED = 0.05  # Object sizes. A landmark that has moved so far within the object no longer errs alike.


class Anchor(NamedTuple):
    """A confirmed `frame`: the model's `fit` of it, and the person's `shape` with NaN where missing."""

    frame: int
    fit: Placed
    shape: Array

    @classmethod
    def of(cls, frame: int, fit: Placed, shape: Array, mean: Array) -> Self:
        """Where the fit is of no use, the person's shape stands in for it, completed from the `mean`."""
        apart = np.nanmedian(np.linalg.norm(np.nan_to_num(fit.shape) - shape, axis=1))
        if fit.score < TRACE or apart > _ASTRAY * object_size(fit.shape):
            whole = np.where(np.isnan(shape), fit_similarity(mean, shape, fit.mirrored)(mean), shape)
            fit = fit._replace(shape=whole, score=1.0)
        return cls(frame, fit, shape)

    def offsets(self, placed: Placed) -> Array:
        """The person's moves (landmarks, 2), turned and scaled to suit another frame's fit."""
        onto = fit_similarity(self.fit.shape, placed.shape, self.fit.mirrored != placed.mirrored)
        then = onto(self.fit.shape)
        offsets = np.nan_to_num(onto(self.shape) - then)
        # Where the model has since found the landmark by itself, the move would now push it off.
        scale = np.maximum(np.linalg.norm(offsets, axis=1), _CHANGED * object_size(then))
        change = np.linalg.norm(placed.shape - then, axis=1) / scale
        return offsets * np.interp(change, (0.5, 0.9), (1, 0))[:, None]


def carried(frame: int, placed: Placed, anchors: Sequence[Anchor]) -> Placed:
    """`placed`, moved as the person moved the model's fits of the `anchors` on one or both sides."""
    if placed.error:
        return placed
    shape, span = placed.shape.copy(), abs(anchors[0].frame - anchors[-1].frame) or np.inf
    for anchor in anchors:
        if (distance := abs(frame - anchor.frame)) < REACH:
            shape += (1 - (distance / REACH) ** 2) * (1 - distance / span) * anchor.offsets(placed)
    return placed._replace(shape=shape)
