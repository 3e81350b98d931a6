"""Learning patch experts by discriminant analysis against the background's statistics.

Features of any photograph are correlated from cell to cell in much the same way everywhere, so a few
images give that covariance well. After whitening by it, even one example makes a sharp detector.
See B. Hariharan, J. Malik and D. Ramanan, "Discriminative decorrelation for clustering and classification",
ECCV 2012, and docs/default-model.md for the equations.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import fft, linalg

from napari_aam.core.arrays import Array
from napari_aam.model.experts import SIDE, Experts

# Cells across a window of background. Wider ones give more pairs of cells, farther from the landmarks.
BACKGROUND_SPAN = SIDE + 6

# Added to the background's covariance, in units of its mean variance. More gives smoother filters, which
# are less sensitive to noise and less sharp.
_RIDGE = 0.2
# How much the background's contrast between opposite gradient directions is amplified. More makes the
# filters ignore an edge's sign, which lighting can reverse, but which also tells edges apart.
_POLARITY_GAIN = 0.4
# Prior weight, in examples, of the background's covariance beside a landmark's own. Less discounts more of
# what varies between the examples, and overfits when they are few.
_BACKGROUND_WEIGHT = 70.0
# Conjugate gradient steps for the linear filter. More solve it more exactly, and train more slowly.
_SOLVER_STEPS = 6
# Quadratic filters for each landmark. More cover more of its variation; each costs as much as the linear one.
_MODES = 6
# Their weight. More accepts unusual examples of the landmark, and also more of the background.
_MODE_WEIGHT = 0.33
# Where they are zero, from the background's mean (0) to the landmark's (1). Nearer the landmark's, they
# reward any patch that is unlike it.
_MODE_CENTRING = 0.5
# The least sum of squares, in whitened units, of a mode that is kept. Less lets in rounding error.
_LEAST_MODE_ENERGY = 0.1
# Log-likelihoods are divided by this, since neighbouring patches and scales count the same pixels again.
# More trusts the shape prior over the image.
_TEMPERATURE = 2.2
# That temperature is for an object of this many cells and landmarks. It rises as these powers of each.
_REFERENCE_SIZE, _REFERENCE_LANDMARKS = 48, 20
_SIZE_EXPONENT, _LANDMARKS_EXPONENT = 0.15, 0.3


@dataclass(frozen=True, eq=False)
class PatchBank:
    """The training patches at one scale, whitened once so that each fold can learn from a subset cheaply.

    `background` (8,) is the mean feature, and `whitening` (D, D) the inverse Cholesky factor of the
    background's covariance. `patches` (landmarks, views, D) is zero where not `known` (landmarks, views).
    `products` (landmarks, views, views) holds each landmark's Gram matrix.
    """

    size: float
    background: Array
    whitening: Array
    patches: Array
    known: Array
    products: Array

    @classmethod
    def of(cls, size: float, patches: Array, known: Array, surroundings: Array) -> "PatchBank":
        """From `patches` (landmarks, views, SIDE, SIDE, 8), which are overwritten.

        `surroundings` (count, BACKGROUND_SPAN, BACKGROUND_SPAN, 8) are samples of the background.
        """
        background = surroundings.mean(axis=(0, 1, 2))
        centred = surroundings - background
        centred += np.float32(_POLARITY_GAIN / 2) * (centred - np.roll(centred, 4, axis=3))
        covariance = _stationary_covariance(centred)
        covariance[np.diag_indices_from(covariance)] += _RIDGE * covariance.diagonal().mean() + 1e-6
        whitening, _ = linalg.lapack.strtri(linalg.cholesky(covariance, lower=True), lower=True)
        rows = patches.reshape(-1, len(whitening))
        rows -= np.tile(background, SIDE * SIDE)
        white = linalg.blas.strmm(1.0, whitening, rows.T, lower=True, overwrite_b=True).T
        white = white.reshape(*known.shape, -1)
        white[~known] = 0
        return cls(size, background, whitening, white, known, white @ white.swapaxes(1, 2))

    def experts(self, views: Array, copies: int, caution: float = 1.0, quadratic: bool = True) -> Experts:
        """Learn from the `views` (a mask), which show each example `copies` times over.

        `caution` multiplies the temperature. Without `quadratic` filters, the experts are quicker to use.
        Every filter is a linear combination of the examples, so only its coefficients are solved for, from
        the Gram matrices. The linear filter follows from the Woodbury and Sherman-Morrison identities.
        """
        known = (self.known & views).astype(np.float32)[:, None]
        shares = known / np.maximum(known.sum(axis=2, keepdims=True), 1)

        def centred(coefficients: Array) -> Array:
            """Coefficients (landmarks, count, views) of centred examples, as those of the examples."""
            return coefficients * known - np.vecdot(coefficients, known)[..., None] * shares

        def onto_centred(products: Array) -> Array:
            return (products - np.vecdot(products, shares)[..., None]) * known

        def scatter(coefficients: Array) -> Array:
            return onto_centred(centred(coefficients) @ self.products)

        with_mean = shares @ self.products
        strength, toward = np.vecdot(with_mean, shares), onto_centred(with_mean)
        discounted = _solve(scatter, _BACKGROUND_WEIGHT * copies, toward)
        gain = strength / np.maximum(strength - np.vecdot(discounted, toward), 1e-6)
        modes = _leading_modes(scatter, known, min(_MODES * quadratic, int(views.sum()) - 1))
        mixing = np.concatenate([(shares - centred(discounted)) * gain[..., None], centred(modes)], axis=1)
        temperature = caution * _TEMPERATURE * (self.size / _REFERENCE_SIZE) ** _SIZE_EXPONENT
        temperature *= (len(mixing) / _REFERENCE_LANDMARKS) ** _LANDMARKS_EXPONENT
        mixing[:, 0] /= temperature
        mixing[:, 1:] *= np.sqrt(_MODE_WEIGHT / temperature)
        white = mixing @ self.patches
        filters = (white.reshape(-1, white.shape[2]) @ self.whitening).reshape(
            *white.shape[:2], SIDE, SIDE, 8
        )
        offsets = filters.sum(axis=(2, 3)) @ self.background
        offsets[:, 1:] += _MODE_CENTRING * np.vecdot(mixing[:, 1:], with_mean)
        return Experts(self.size, filters, offsets, np.linalg.norm(white[:, 0], axis=1))

    def linear_experts(self, means: Array) -> Experts:
        """Experts against the same background for other points, from their `means` (count, SIDE, SIDE, 8)."""
        white = (means - self.background).reshape(len(means), -1) @ self.whitening.T
        filters = (white @ self.whitening).reshape(len(means), 1, SIDE, SIDE, 8)
        offsets = filters.sum(axis=(2, 3)) @ self.background
        return Experts(self.size, filters, offsets, np.linalg.norm(white, axis=1))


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
    for _ in range(_SOLVER_STEPS):
        image, before = scatter(direction) + ridge * direction, np.vecdot(left, left)[..., None] + 1e-20
        length = before / (np.vecdot(direction, image)[..., None] + 1e-12)
        found, left = found + length * direction, left - length * image
        direction = left + np.vecdot(left, left)[..., None] / before * direction
    return found


def _leading_modes(scatter: Callable[[Array], Array], known: Array, count: int) -> Array:
    """Coefficients (landmarks, count, views) of the centred examples that give their leading unit modes.

    This is randomised subspace iteration: N. Halko, P.-G. Martinsson and J. Tropp, "Finding structure with
    randomness", SIAM Review 2011.
    """
    coefficients = known * np.random.default_rng(0).standard_normal((count, known.shape[2]), np.float32)
    coefficients = np.linalg.qr(scatter(scatter(coefficients)).swapaxes(1, 2))[0].swapaxes(1, 2)
    energies, rotation = np.linalg.eigh(scatter(coefficients) @ coefficients.swapaxes(1, 2))
    scales = (energies > _LEAST_MODE_ENERGY) / np.sqrt(np.maximum(energies, _LEAST_MODE_ENERGY))
    return rotation.swapaxes(1, 2) @ coefficients * scales[..., None]
