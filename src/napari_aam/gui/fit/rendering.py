"""The pictures of one step of a fit, ready for layers. This part runs in a thread."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from napari_aam.core.arrays import Array

if TYPE_CHECKING:
    from napari_aam.aam.result import Fit
    from napari_aam.aam.views import FrameView

# A residual of this share of the image's range has full colour. It is the same at every step,
# so that the residual is seen to fade as the fit converges.
_FULL_RESIDUAL = 0.3


class Rendering(NamedTuple):
    """`reconstruction` and `residual` start at pixel `origin` and are transparent off the object."""

    shape: Array
    origin: Array
    reconstruction: Array
    residual: Array
    limits: tuple[float, float]
    residual_limit: float
    framed: FrameView | None


def with_steps(fit: Fit) -> Fit:
    """`fit`, with the costs of its steps worked out, so that the main thread need not."""
    _ = fit.steps
    return fit


def render(fit: Fit, step: int, limits: tuple[float, float], in_frame: bool) -> Rendering:
    """`limits` are the image's contrast limits. Grey stays in the image's units; colour becomes bytes."""
    view, framed = fit.view(step), fit.frame_view(step) if in_frame else None
    residual_limit = _FULL_RESIDUAL * (limits[1] - limits[0])
    residual = np.where(view.mask, view.residual, np.float32(np.nan))
    if view.reconstruction.ndim == 2:
        reconstruction = np.where(view.mask, view.reconstruction, np.float32(np.nan))
    else:
        reconstruction = np.dstack([_as_bytes(view.reconstruction, limits), view.mask * np.uint8(255)])
        if framed is not None:
            warped, explained = _as_bytes(framed.warped, limits), _as_bytes(framed.reconstruction, limits)
            framed = framed._replace(warped=warped, reconstruction=explained)
        limits = (0, 255)
    return Rendering(view.shape, view.origin, reconstruction, residual, limits, residual_limit, framed)


def _as_bytes(pixels: Array, limits: tuple[float, float]) -> Array:
    low, high = map(float, limits)
    return ((pixels - low) * (255 / (high - low)) + 0.5).clip(0, 255).astype(np.uint8)
