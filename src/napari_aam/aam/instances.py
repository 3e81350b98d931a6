"""Synthetic objects, drawn from a model's modes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.fitting.parts import ModelParts
from napari_aam.model.mesh import triangulate
from napari_aam.model.procrustes import object_size
from napari_aam.model.shape import POSE
from napari_aam.model.views import synthesis


class ModeVariances(NamedTuple):
    """The variances (modes,) of each kind of mode that can be drawn."""

    shape: Array
    appearance: Array
    combined: Array


def mode_variances(parts: ModelParts) -> ModeVariances:
    return ModeVariances(
        parts.shape.variances[: len(parts.levels[-1].shape.variances)],
        parts.picture_at(-1).appearance.variances,
        parts.regressions[-1].model.joint.variances if parts.regressions else np.empty(0),
    )


def drawn_edges(parts: ModelParts) -> Array:
    """See `Model.edges`."""
    pairs = np.array(parts.scheme.lines, int)
    if not len(pairs):
        pairs = triangulate(parts.shape.mean)[:, [0, 1, 1, 2, 2, 0]]
    return np.unique(np.sort(pairs.reshape(-1, 2), axis=1), axis=0)


def draw_instance(
    parts: ModelParts, shape: Sequence[float], appearance: Sequence[float], combined: Sequence[float]
) -> tuple[Array, Array]:
    """The image and the landmarks of `Model.instance`."""
    variances = mode_variances(parts)
    picture, weights = parts.picture_at(-1), np.zeros(len(parts.shape.basis))
    weights[POSE : POSE + len(variances.shape)] = _scaled("shape", shape, variances.shape)
    texture = picture.appearance.instance(_scaled("appearance", appearance, variances.appearance))
    points = parts.shape.instance(weights)
    if len(combined):
        joint = _scaled("combined", combined, variances.combined)
        points, texture = _with_combined_modes(parts, joint, points, texture)
    return synthesis(picture, texture, points, parts.shape.mean)


def _with_combined_modes(
    parts: ModelParts, weights: Array, shape: Array, texture: Array
) -> tuple[Array, Array]:
    """A `shape` of size 1 and a picture's `texture`, changed by the `weights` of the combined modes."""
    level, combined = parts.levels[-1], parts.regressions[-1].model
    parameters = np.array([np.zeros(POSE + len(weights)), np.pad(weights, (POSE, 0))])
    plain, moved = level.shape.instance(combined.shape_weights(parameters)) / object_size(level.shape.mean)
    if not parts.picture:  # Otherwise the levels hold features that cannot be drawn.
        texture = texture + np.diff(combined.textures(parameters), axis=0)[0] * level.appearance.mean.std()
    return shape + moved - plain, texture


def _scaled(name: str, deviations: Sequence[float], variances: Array) -> Array:
    if len(deviations) > len(variances) or not np.isfinite(deviations).all():
        raise ValueError(f"The {name} weights must be at most {len(variances)} numbers, one for each mode.")
    return np.pad(np.asarray(deviations, float), (0, len(variances) - len(deviations))) * np.sqrt(variances)
