"""Learning patch experts by discriminant analysis against the background's statistics.

Features of any photograph are correlated from cell to cell in much the same way everywhere, so a few
images give that covariance well. Once it is divided out, even one example makes a sharp detector.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import fft, linalg

from napari_aam.core.arrays import Array
from napari_aam.model.experts import SIDE, Experts

BACKGROUND_SPAN = SIDE + 6

_RIDGE = 0.2  # Added to the background's covariance, in units of its mean variance.
_OWN_SCATTER = 70.0  # How many examples it takes for a landmark's own covariance to count as much.
_SOLVING_STEPS = 6
_MODES = 6
_MODE_WEIGHT = 0.33
_MODE_CENTRING = 0.5
# Neighbouring patches and scales see the same pixels, so each likelihood is tempered.
_TEMPERATURE = 2.2
_BY_SIZE, _BY_LANDMARKS = 0.15, 0.3  # Its powers of the scale and of their number.
_SIGN_DOUBT = 0.4  # Lighting turns an edge's sign more often than the background's statistics show.


@dataclass(frozen=True, eq=False)
class PatchBank:
    """Whitened examples (landmarks, views, D), zero where not `known`, and their products."""

    size: float
    background: Array
    whitening: Array
    patches: Array
    known: Array
    products: Array

    @classmethod
    def of(cls, size: float, patches: Array, known: Array, surroundings: Array) -> "PatchBank":
        """From `patches` (landmarks, views, SIDE, SIDE, 8), which it uses up, and wider `surroundings`."""
        background = surroundings.mean(axis=(0, 1, 2))
        centred = surroundings - background
        centred += np.float32(_SIGN_DOUBT / 2) * (centred - np.roll(centred, 4, axis=3))
        covariance = _stationary_covariance(centred)
        covariance[np.diag_indices_from(covariance)] += _RIDGE * covariance.diagonal().mean() + 1e-6
        whitening, _ = linalg.lapack.strtri(linalg.cholesky(covariance, lower=True), lower=True)
        rows = patches.reshape(-1, len(whitening))
        rows -= np.tile(background, SIDE * SIDE)
        white = linalg.blas.strmm(1.0, whitening, rows.T, lower=True, overwrite_b=True).T
        white = white.reshape(*known.shape, -1)
        white[~known] = 0
        return cls(size, background, whitening, white, known, white @ white.swapaxes(1, 2))

    def experts(self, views: Array, copies: int) -> Experts:
        """Learn from the `views` (a mask), which show each example `copies` times over.

        Every filter is a mix of the examples, so the work is done on their products.
        """
        known = (self.known & views).astype(np.float32)[:, None]
        shares = known / np.maximum(known.sum(axis=2, keepdims=True), 1)

        def centred(mixes: Array) -> Array:
            """Mixes (landmarks, count, views) of centred examples, as mixes of the examples themselves."""
            return mixes * known - np.vecdot(mixes, known)[..., None] * shares

        def onto_centred(products: Array) -> Array:
            return (products - np.vecdot(products, shares)[..., None]) * known

        def scatter(mixes: Array) -> Array:
            return onto_centred(centred(mixes) @ self.products)

        with_mean = shares @ self.products
        strength, toward = np.vecdot(with_mean, shares), onto_centred(with_mean)
        discounted = _solve(scatter, _OWN_SCATTER * copies, toward)
        gain = strength / np.maximum(strength - np.vecdot(discounted, toward), 1e-6)
        modes = _leading_modes(scatter, known, min(_MODES, int(views.sum()) - 1))
        mixing = np.concatenate([(shares - centred(discounted)) * gain[..., None], centred(modes)], axis=1)
        heat = _TEMPERATURE * (self.size / 48) ** _BY_SIZE * (len(mixing) / 20) ** _BY_LANDMARKS
        mixing[:, 0] /= heat
        mixing[:, 1:] *= np.sqrt(_MODE_WEIGHT / heat)
        white = mixing @ self.patches
        filters = (white.reshape(-1, white.shape[2]) @ self.whitening).reshape(
            *white.shape[:2], SIDE, SIDE, 8
        )
        offsets = filters.sum(axis=(2, 3)) @ self.background
        offsets[:, 1:] += _MODE_CENTRING * np.vecdot(mixing[:, 1:], with_mean)
        return Experts(self.size, filters, offsets, np.linalg.norm(white[:, 0], axis=1))


def _stationary_covariance(windows: Array) -> Array:
    """The covariance (D, D) of a patch anywhere in centred `windows`, from their autocorrelation."""
    padded = (windows.shape[1] + SIDE,) * 2
    spectra = fft.rfft2(windows, padded, axes=(1, 2)).transpose(1, 2, 0, 3).copy()
    by_lag = fft.irfft2(spectra.conj().swapaxes(2, 3) @ spectra, padded, axes=(0, 1)) / windows[..., 0].size
    lags = np.arange(SIDE) - np.arange(SIDE)[:, None]
    blocks = by_lag[lags[:, None, :, None], lags[None, :, None, :]]
    return blocks.transpose(0, 1, 4, 2, 3, 5).reshape(SIDE * SIDE * 8, -1)


def _solve(scatter: Callable[[Array], Array], ridge: float, wanted: Array) -> Array:
    """x such that scatter(x) + ridge x = `wanted`, by conjugate gradients, which the ridge makes quick."""
    found, left, direction = np.zeros_like(wanted), wanted, wanted
    for _ in range(_SOLVING_STEPS):
        image, before = scatter(direction) + ridge * direction, np.vecdot(left, left)[..., None] + 1e-20
        length = before / (np.vecdot(direction, image)[..., None] + 1e-12)
        found, left = found + length * direction, left - length * image
        direction = left + np.vecdot(left, left)[..., None] / before * direction
    return found


def _leading_modes(scatter: Callable[[Array], Array], known: Array, count: int) -> Array:
    """Orthonormal mixes (landmarks, count, views) of centred examples that span their main variation."""
    mixes = known * np.random.default_rng(0).standard_normal((count, known.shape[2]), np.float32)
    mixes = np.linalg.qr(scatter(scatter(mixes)).swapaxes(1, 2))[0].swapaxes(1, 2)
    energies, turns = np.linalg.eigh(scatter(mixes) @ mixes.swapaxes(1, 2))
    return turns.swapaxes(1, 2) @ mixes * ((energies > 0.1) / np.sqrt(np.maximum(energies, 0.1)))[..., None]
