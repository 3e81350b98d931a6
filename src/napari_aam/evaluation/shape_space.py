"""Specimens compared by their shapes: principal components, and Procrustes distances from the mean."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.labels import Labels
from napari_aam.core.outlines import Semilandmarks
from napari_aam.images.reading import pixel_proportions, readable_infos
from napari_aam.model.hands import other_hand, reflected
from napari_aam.model.procrustes import align_shapes
from napari_aam.training.sliding import slid

_FENCE = 1.5  # Tukey's: an outlier is this many interquartile ranges above the upper quartile.


class ShapeSpace(NamedTuple):
    """Principal component `scores` (specimens, components), and each component's share of the variance.

    `distances` (specimens,) are from the mean shape, in its tangent space and at a centroid size of 1.
    `worst` (specimens,) is the landmark that lies farthest from its mean. `mirrored` ones were reflected.
    """

    scores: Array
    shares: Array
    distances: Array
    worst: Array
    mirrored: Array

    @property
    def outliers(self) -> Array:
        """(specimens,): whether the distance is past the fence that geomorph's plotOutliers uses too."""
        lower, upper = np.percentile(self.distances, [25, 75])
        return self.distances > max(upper + _FENCE * (upper - lower), 1e-9)


def shape_space(labels: Labels, places: Sequence[Any]) -> ShapeSpace:
    """Compare the shapes in their true proportions and all of one hand. `places` may be their image files.

    A missing landmark counts as lying at its mean. Semilandmarks count by their line, not by their spacing.
    """
    if len(labels) < 3:
        raise ValueError("Shape space needs three labelled images.")
    shapes = labels.shapes * pixel_proportions(readable_infos(places))
    mirrored = other_hand(shapes) & (not labels.scheme.one_hand)
    aligned, mean = _aligned(shapes, mirrored, Semilandmarks(labels.scheme))
    offsets = np.nan_to_num(aligned - mean)
    deviations = offsets.reshape(len(shapes), -1)
    left, spreads, _ = np.linalg.svd(deviations - deviations.mean(axis=0), full_matrices=False)
    shares, worst = (
        spreads**2 / max((spreads**2).sum(), 1e-30),
        np.linalg.norm(offsets, axis=2).argmax(axis=1),
    )
    return ShapeSpace(left * spreads, shares, np.linalg.norm(deviations, axis=1), worst, mirrored)


def _aligned(shapes: Array, mirrored: Array, sliding: Semilandmarks) -> tuple[Array, Array]:
    """As `align_shapes`, with each semilandmark at the place on its line that is nearest to its mean."""
    if not sliding:
        return align_shapes(reflected(shapes, mirrored))
    # Training's sliding comes first, since it also begins each closed curve at the same place.
    lines, mean = align_shapes(reflected(slid(shapes, sliding, mirrored), mirrored))
    return align_shapes(np.array([sliding.slid_towards(line, mean) for line in lines]))
