"""The posterior over shapes, from the patch experts' response maps and the shape prior, coarse to fine.

This is a constrained local model, as in J. Saragih, S. Lucey and J. Cohn, "Deformable model fitting by
regularized landmark mean-shift", IJCV 2011, with expectation propagation in place of mean shift.
"""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from numba import float32

from napari_aam.core.arrays import Array
from napari_aam.core.compiled import kernel
from napari_aam.fitting.expectation_propagation import propagate
from napari_aam.images.bilinear import clamp
from napari_aam.images.pyramid import Pyramid
from napari_aam.model.context import Context
from napari_aam.model.detector import Detector
from napari_aam.model.experts import REACH, Experts
from napari_aam.model.procrustes import fit_similarity
from napari_aam.model.shape import ShapeModel

# The prior's standard deviation of position, scale and rotation about the start's, in object sizes.
# More recovers from a worse start, and lets false peaks drag the whole shape.
_POSE_DEVIATION = 0.05
# The weight of the coarser scales' maps beside the current one. More rules out false peaks, and blurs.
COARSER_WEIGHT = 0.5
# Grid points per cell at which the maps are integrated. More resolves sharper peaks, at quadratic cost.
_UPSAMPLING = 2
# Up to this many landmarks see too little of the object, so the contexts' maps join theirs, with this weight
# over their number. More steadies the pose, and lets whatever lay beside the object pull at it.
_FEW_LANDMARKS, _CONTEXT_WEIGHT = 8, 0.7


class Posterior(NamedTuple):
    """The experts' estimate of a `shape` (landmarks, 2), with `covariances` (landmarks, 2, 2), in pixels.

    For each scale so far, `matches` holds every landmark's match (landmarks,) at its estimate, and `path`
    the shape. `maps` (landmarks, P, P) sums those scales' log-likelihoods around `centres` (landmarks, 2),
    in cells of which the object is `size` across.
    """

    shape: Array
    mirrored: bool = False
    covariances: Array = np.empty((0, 2, 2))
    matches: tuple[Array, ...] = ()
    path: tuple[Array, ...] = ()
    maps: Array | None = None
    centres: Array = np.empty((0, 2))
    size: float = 0.0

    @property
    def match(self) -> float:
        """The mean match over all landmarks and scales."""
        return float(np.mean(self.matches))

    def blended(self, refined: Array, share: float | Array) -> Array:
        """The weighted mean of the experts' shape, which gets that `share`, and the `refined` one."""
        return refined + share * (self.shape - refined)


def refine_posterior(
    detector: Detector,
    image: Pyramid,
    posterior: Posterior,
    pins: Array | None = None,
    scale_count: int | None = None,
) -> Posterior:
    """Carry a posterior on through the scales that it lacks, of all or of the first `scale_count`."""
    remaining = slice(len(posterior.matches), scale_count)
    contexts = detector.contexts[remaining] if len(posterior.shape) <= _FEW_LANDMARKS else ()
    return update_posterior(detector.shape, detector.scales[remaining], image, posterior, pins, contexts)


def update_posterior(
    model: ShapeModel,
    scales: Sequence[Experts],
    image: Pyramid,
    posterior: Posterior,
    pins: Array | None = None,
    contexts: Sequence[Context] = (),
) -> Posterior:
    """Refine a posterior through further scales of experts.

    Parameters
    ----------
    model : ShapeModel
        The shape prior, of size 1.
    scales : sequence of Experts
        The scales still to be used, coarsest first.
    image : Pyramid
    posterior : Posterior
        The result of the earlier scales, or ``Posterior(start)``.
    pins : (landmarks, 2) array, optional
        Known positions in pixels, and NaN where a landmark is free.
    contexts : sequence of Context
        For the first of `scales`. Their unlabelled points move with the landmarks, and so help to place them.
    """
    loadings = model.loadings(_POSE_DEVIATION)
    for experts, context in zip_longest(scales, contexts):
        pose, size = fit_similarity(model.mean, posterior.shape, posterior.mirrored), experts.size
        to_frame = pose.inverse
        centres = to_frame(posterior.shape)
        maps, matches = experts.maps(image, pose, centres)
        coarser = np.zeros_like(maps)
        if posterior.maps is not None:
            shifts = (centres - to_frame(posterior.centres)) * posterior.size
            coarser = _resample(posterior.maps, shifts, posterior.size / size, maps.shape[1])
        combined, mean, spread = maps + np.float32(COARSER_WEIGHT) * coarser, model.mean - centres, loadings
        if context:
            weight = np.float32(_CONTEXT_WEIGHT / len(centres))
            combined = np.concatenate([combined, weight * context.maps(image, pose, centres)])
            mean, spread = context.extended(mean), context.extended(loadings)
        fine = _resample(combined, 0 * mean, 1 / _UPSAMPLING, _UPSAMPLING * 2 * REACH + 1)
        local_pins, count = np.full_like(mean, np.nan), len(centres)
        if pins is not None:
            local_pins[:count] = (to_frame(pins) - centres) * size
        moves, covariances = (
            part[:count] for part in propagate(fine, mean * size, spread * size, local_pins)
        )
        shape, linear = pose(centres + moves / size), pose.matrix[:, :2] / size
        posterior = Posterior(
            shape,
            posterior.mirrored,
            linear @ covariances @ linear.T,
            (*posterior.matches, _resample(matches, moves, 1.0, 1).ravel()),
            (*posterior.path, shape),
            maps + coarser,
            posterior.shape,
            size,
        )
    return posterior


@kernel
def _resample(maps: Array, shifts: Array, spacing: float, count: int) -> Array:
    """Cubic samples (landmarks, count, count) of each map, `spacing` cells apart, around its own shift."""
    landmarks, side, _ = maps.shape
    result = np.empty((landmarks, count, count), np.float32)
    taps, weights = np.empty((2, count, 4), np.uint32), np.empty((2, count, 4), np.float32)
    line = np.empty(side, np.float32)
    for landmark in range(landmarks):
        for axis in range(2):
            if landmark and shifts[landmark, axis] == shifts[landmark - 1, axis]:
                continue
            for k in range(count):
                at = clamp(shifts[landmark, axis] + (k - (count - 1) / 2) * spacing + REACH, side - 1.0)
                t = at - int(at)
                weights[axis, k, 0], weights[axis, k, 1] = (
                    ((1 - t / 2) * t - 0.5) * t,
                    (1.5 * t - 2.5) * t * t + 1,
                )
                weights[axis, k, 2], weights[axis, k, 3] = ((2 - 1.5 * t) * t + 0.5) * t, (t - 1) / 2 * t * t
                for tap in range(4):
                    taps[axis, k, tap] = min(max(int(at) + tap - 1, 0), side - 1)
        for row in range(count):
            for k in range(side):
                total = float32(0)
                for tap in range(4):
                    total += weights[0, row, tap] * maps[landmark, taps[0, row, tap], k]
                line[k] = total
            for k in range(count):
                total = float32(0)
                for tap in range(4):
                    total += weights[1, k, tap] * line[taps[1, k, tap]]
                result[landmark, row, k] = total
    return result
