"""Learning patch experts by discriminant analysis against the background's statistics.

Features of any photograph are correlated from cell to cell in much the same way everywhere, so a few
images give that covariance well. Once it is divided out, even one example makes a sharp detector.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft, linalg

from napari_aam.core.arrays import Array
from napari_aam.model.experts import SIDE, Experts

BACKGROUND_SPAN = SIDE + 6

_RIDGE = 0.2  # Added to the background's covariance, in units of its mean variance.
_OWN_SCATTER = 70.0  # How many examples it takes for a landmark's own covariance to count as much.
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
        """From `patches` (landmarks, views, SIDE, SIDE, 8) and `surroundings` (count, span, span, 8)."""
        background = surroundings.mean(axis=(0, 1, 2))
        centred = surroundings - background
        centred += np.float32(_SIGN_DOUBT / 2) * (centred - np.roll(centred, 4, axis=3))
        covariance = _stationary_covariance(centred)
        covariance[np.diag_indices_from(covariance)] += _RIDGE * covariance.diagonal().mean() + 1e-6
        whitening, _ = linalg.lapack.strtri(linalg.cholesky(covariance, lower=True), lower=True)
        rows = patches.reshape(-1, len(whitening)) - np.tile(background, SIDE * SIDE)
        white = linalg.blas.strmm(1.0, whitening, rows.T, lower=True, overwrite_b=True).T
        white = white.reshape(*known.shape, -1)
        white[~known] = 0
        return cls(size, background, whitening, white, known, white @ white.swapaxes(1, 2))

    def experts(self, views: Array, copies: int) -> Experts:
        """Learn from the `views` (a mask), which show each example `copies` times over.

        Every filter is a mix of the examples, so the work is done on their products.
        """
        chosen = np.flatnonzero(views)
        known = self.known[:, chosen].astype(np.float32)
        products = self.products[:, chosen[:, None], chosen]
        shares = known / np.maximum(known.sum(axis=1, keepdims=True), 1)
        with_mean = np.einsum("lij,lj->li", products, shares)
        strength = np.vecdot(with_mean, shares)
        toward = (with_mean - strength[:, None]) * known
        scatter = products - with_mean[:, :, None] - toward[:, None]
        scatter *= known[:, :, None] * known[:, None]
        ridge = np.float32(_OWN_SCATTER * copies) * np.eye(len(chosen), dtype=np.float32)
        discounted = np.linalg.solve(scatter + ridge, toward[..., None])[..., 0]
        gain = strength / np.maximum(strength - np.vecdot(discounted, toward), 1e-6)
        modes = _leading_modes(scatter, min(_MODES, len(chosen) - 1))
        mixing = np.concatenate([-discounted[:, None], modes], axis=1) * known[:, None]
        mixing -= mixing.sum(axis=2, keepdims=True) * shares[:, None]
        mixing[:, 0] = (mixing[:, 0] + shares) * gain[:, None]
        heat = _TEMPERATURE * (self.size / 48) ** _BY_SIZE * (len(known) / 20) ** _BY_LANDMARKS
        mixing[:, 0] /= heat
        mixing[:, 1:] *= np.sqrt(_MODE_WEIGHT / heat)
        spread = np.zeros((*mixing.shape[:2], len(views)), np.float32)
        spread[..., chosen] = mixing
        white = spread @ self.patches
        filters = (white.reshape(-1, white.shape[2]) @ self.whitening).reshape(
            *white.shape[:2], SIDE, SIDE, 8
        )
        offsets = filters.sum(axis=(2, 3)) @ self.background
        offsets[:, 1:] += _MODE_CENTRING * np.vecdot(mixing[:, 1:], with_mean[:, None])
        return Experts(self.size, filters, offsets, np.linalg.norm(white[:, 0], axis=1))


def _stationary_covariance(windows: Array) -> Array:
    """The covariance (D, D) of a patch anywhere in centred `windows`, from their autocorrelation."""
    padded = (windows.shape[1] + SIDE,) * 2
    spectra = fft.rfft2(windows, padded, axes=(1, 2)).transpose(1, 2, 0, 3).copy()
    by_lag = fft.irfft2(spectra.conj().swapaxes(2, 3) @ spectra, padded, axes=(0, 1)) / windows[..., 0].size
    lags = np.arange(SIDE) - np.arange(SIDE)[:, None]
    blocks = by_lag[lags[:, None, :, None], lags[None, :, None, :]]
    return blocks.transpose(0, 1, 4, 2, 3, 5).reshape(SIDE * SIDE * 8, -1)


def _leading_modes(scatter: Array, count: int) -> Array:
    """Orthonormal mixes (landmarks, count, views) of centred examples that span their main variation."""
    mixes = np.random.default_rng(0).standard_normal((scatter.shape[1], count), np.float32)
    for _ in range(2):
        mixes, _ = np.linalg.qr(scatter @ mixes)
    energies, turns = np.linalg.eigh(mixes.swapaxes(1, 2) @ scatter @ mixes)
    return (mixes @ turns * ((energies > 0.1) / np.sqrt(np.maximum(energies, 0.1)))[:, None]).swapaxes(1, 2)
