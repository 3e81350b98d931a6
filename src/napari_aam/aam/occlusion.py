"""Fitting through occlusion (section 3.2 of Storer et al.): align roughly, reconstruct, and fit."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_aam.aam.result import Fit
from napari_aam.fitting.track import Track
from napari_aam.model.procrustes import object_size

if TYPE_CHECKING:
    from napari_aam.aam.trained import Model

_HIDDEN_ERROR = 0.04  # In object sizes.


def fit_through_occlusion(
    model: "Model", track: Track, box: Any, run: Callable[["Model", Track], Fit]
) -> Fit:
    """Fit a `track` that has just begun. `run` is the fitter that was asked for."""
    occlusion, repaired = model.thumbnails.cleaner.clean(track.image, track.shape, track.mirrored)
    fit = run(model, replace(track, image=repaired, belief=None))
    doubts = occlusion.covers(fit.shape)[:, None, None] * (_HIDDEN_ERROR * object_size(fit.shape)) ** 2
    judged = fit.confidence._replace(covariances=fit.covariances + doubts * np.eye(2))
    return replace(fit, judged=judged, occlusion=occlusion)
