"""Expectation propagation between the landmarks' response maps and a Gaussian shape prior.

Each map is replaced by a Gaussian, its *site*, which is fitted where the prior and the other sites (the
*cavity*) allow the landmark to be. So a landmark with two peaks takes the one that suits the shape, and a
hidden one follows the rest. See T. Minka, "Expectation propagation for approximate Bayesian inference",
UAI 2001, and docs/default-model.md for the equations.

A symmetric 2 by 2 matrix [[a, b], [b, c]] is held as (a, b, c). A site is its precision in that form,
followed by its precision times its mean. Lengths are in feature cells.
"""

import numpy as np
from numba import float32

from napari_aam.core.arrays import Array
from napari_aam.core.compiled import kernel
from napari_aam.model.experts import REACH

# Updates of all the sites. More come nearer to the fixed point, and each costs a pass over every map.
_ROUNDS = 4
# The share of each update that is applied. More converges sooner, but sites updated together may oscillate.
_DAMPING = 0.7
# Of each site before its map is read. More keeps the first round near the start, right or wrong.
_INITIAL_PRECISION = 0.25
# Of a pinned landmark's site. More pulls its neighbours along harder, even where the prior disagrees.
_PIN_PRECISION = 100.0
# Added to the cavity's variance, so that it spans several grid points. More weakens the shape prior.
_CAVITY_VARIANCE = 0.0625
# Added to the tilted variance, which is near 0 for a peak on one grid point. More blunts sharp peaks.
_GRID_VARIANCE = 0.02
# The weight of a landmark's tilted mean beside its mean under the shape model. More follows detail that the
# model's modes lack, and also the map's noise.
_TILTED_SHARE = 0.5


def propagate(maps: Array, mean: Array, loadings: Array, pins: Array) -> tuple[Array, Array]:
    """Approximate each landmark's posterior by a Gaussian. Positions are relative to its map's centre.

    Parameters
    ----------
    maps : (landmarks, P, P) float32 array
        Log-likelihoods, on a grid from -REACH to REACH.
    mean : (landmarks, 2) array
    loadings : (2 * landmarks, n) array
        The prior is ``mean + loadings @ z``, for standard normal z.
    pins : (landmarks, 2) array
        Known positions, and NaN where a landmark is free.

    Returns
    -------
    means : (landmarks, 2) array
    covariances : (landmarks, 2, 2) array
        Zero for a pinned landmark.
    """
    pinned = ~np.isnan(pins[:, :1])
    sites = np.zeros((len(maps), 5))
    sites[:, 0:3:2] = np.where(pinned, _PIN_PRECISION, _INITIAL_PRECISION)
    sites[:, 3:] = np.where(pinned, _PIN_PRECISION * pins, 0)
    tilted, covariances = _update_sites(
        sites, maps, mean, loadings, pins, _ROUNDS, _DAMPING, _CAVITY_VARIANCE, _GRID_VARIANCE
    )
    means = _TILTED_SHARE * tilted + (1 - _TILTED_SHARE) * _marginals(sites, mean, loadings)[:, 3:]
    return np.where(pinned, pins, means), covariances


@kernel
def _update_sites(
    sites: Array,
    maps: Array,
    mean: Array,
    loadings: Array,
    pins: Array,
    rounds: int,
    damping: float,
    cavity_variance: float,
    grid_variance: float,
) -> tuple[Array, Array]:
    """Update the free landmarks' `sites` in place; return their last tilted means and covariances."""
    landmarks, side, _ = maps.shape
    scratch, step = np.empty(side * side, np.float32), 2 * REACH / (side - 1)
    rows, columns = np.empty(side * side, np.float32), np.empty(side * side, np.float32)
    for at in range(side * side):  # NumPy's functions for a grid are slow to compile.
        rows[at], columns[at] = at // side * step - REACH, at % side * step - REACH
    means, covariances = np.zeros((landmarks, 2)), np.zeros((landmarks, 2, 2))
    for _ in range(rounds):
        marginals = _marginals(sites, mean, loadings)
        for landmark in range(landmarks):
            if not np.isnan(pins[landmark, 0]):
                continue
            site, (va, vb, vc, row, column) = sites[landmark], marginals[landmark]
            # The cavity is the marginal divided by the landmark's own site.
            a, b, c = _inverse(va + 1e-9, vb, vc + 1e-9)
            down, across = a * row + b * column - site[3], b * row + c * column - site[4]
            va, vb, vc = _inverse(a - site[0], b - site[1], c - site[2])
            row, column = va * down + vb * across, vb * down + vc * across
            a, b, c = _inverse(va + cavity_variance, vb, vc + cavity_variance)
            # The tilted distribution is the cavity times the map.
            r, k, va, vb, vc = _moments(
                maps[landmark].reshape(-1), rows, columns, (a, b, c, row, column), scratch
            )
            va, vc = va + grid_variance, vc + grid_variance
            means[landmark, 0], means[landmark, 1] = r, k
            covariance = covariances[landmark]
            covariance[0, 0], covariance[0, 1], covariance[1, 0], covariance[1, 1] = va, vb, vb, vc
            # The new site, times the cavity, has the tilted mean and is no wider than the cavity.
            pa, pb, pc = _inverse(va, vb, vc)
            pa, pb, pc = _positive(pa - a, pb - b, pc - c)
            down = pa * r + pb * k + a * (r - row) + b * (k - column)
            across = pb * r + pc * k + b * (r - row) + c * (k - column)
            for place, value in enumerate((pa, pb, pc, down, across)):
                site[place] += damping * (value - site[place])
    return means, covariances


@kernel
def _marginals(sites: Array, mean: Array, loadings: Array) -> Array:
    """Each landmark's covariance (a, b, c) and mean under the prior and all the sites.

    The precision of z is R'R, and with the `information` h its mean is inverse(R'R) h. So with W =
    inverse(R') L' and w = inverse(R') h, the landmarks' covariance is W'W and their mean is off by W'w.
    """
    coordinates, modes = loadings.shape
    weighted, information = np.empty_like(loadings), np.zeros(modes)
    for landmark in range(len(sites)):
        a, b, c, down, across = sites[landmark]
        down -= a * mean[landmark, 0] + b * mean[landmark, 1]
        across -= b * mean[landmark, 0] + c * mean[landmark, 1]
        first, second = loadings[2 * landmark], loadings[2 * landmark + 1]
        for k in range(modes):
            weighted[2 * landmark, k] = a * first[k] + b * second[k]
            weighted[2 * landmark + 1, k] = b * first[k] + c * second[k]
            information[k] += down * first[k] + across * second[k]
    precision = loadings.T @ weighted
    # Row k of `solved` becomes that of R, w and W. W has all the landmarks' rows, and then their columns.
    count, tail = len(sites), modes + 1
    solved, sums = np.zeros((modes + 3, (tail + coordinates + 31) // 32 * 32)), np.zeros((5, count))
    line = np.zeros(solved.shape[1])
    for mode in range(modes):
        downs, acrosses = line[tail : tail + count], line[tail + count : tail + coordinates]
        for k in range(modes):
            line[k] = precision[mode, k]
        line[mode], line[modes] = line[mode] + 1, information[mode]
        for k in range(count):
            downs[k], acrosses[k] = loadings[2 * k, mode], loadings[2 * k + 1, mode]
        _eliminate(solved, mode, line)
        for k in range(count):
            sums[0, k] += downs[k] * downs[k]
            sums[1, k] += downs[k] * acrosses[k]
            sums[2, k] += acrosses[k] * acrosses[k]
        for k in range(count):
            sums[3, k] += downs[k] * line[modes]
            sums[4, k] += acrosses[k] * line[modes]
    marginals = np.empty_like(sites)
    for landmark in range(count):
        for place in range(5):
            marginals[landmark, place] = sums[place, landmark] + (
                mean[landmark, place - 3] if place > 2 else 0
            )
    return marginals


@kernel
def _eliminate(solved: Array, row: int, line: Array) -> None:
    """One step of Cholesky's method: turn `line` into that `row` of `solved`, whose later rows are zero."""
    for j in range(0, row, 4):  # Four at a time, since the time goes into storing the line.
        a, b, c, d = solved[j, row], solved[j + 1, row], solved[j + 2, row], solved[j + 3, row]
        for k in range(len(line)):
            line[k] -= a * solved[j, k] + b * solved[j + 1, k] + c * solved[j + 2, k] + d * solved[j + 3, k]
    gain = 1 / np.sqrt(max(line[row], 1.0))  # The prior alone gives 1.
    for k in range(len(line)):
        line[k] *= gain
        solved[row, k] = line[k]


@kernel
def _moments(values: Array, rows: Array, columns: Array, cavity: tuple, scratch: Array) -> tuple:
    """Mean and covariance of exp(`values`) times the Gaussian `cavity`: (a, b, c) of precision, then mean."""
    a, b, c = float32(cavity[0] / 2), float32(cavity[1]), float32(cavity[2] / 2)
    row, column = float32(cavity[3]), float32(cavity[4])
    for k in range(len(values)):
        down, across = rows[k] - row, columns[k] - column
        scratch[k] = values[k] - a * down * down - b * down * across - c * across * across
    top = scratch[0]
    for k in range(len(values)):
        top = scratch[k] if scratch[k] > top else top
    total = r = s = rr = rs = ss = float32(0)
    for k in range(len(values)):
        # (1 + x / 64) ** 64 is near enough to exp(x), and unlike it vectorises.
        weight = max(float32(1) + (scratch[k] - top) * float32(1 / 64), float32(0.5))
        for _ in range(6):
            weight *= weight
        down, across = weight * rows[k], weight * columns[k]
        total, r, s = total + weight, r + down, s + across
        rr, rs, ss = rr + down * rows[k], rs + down * columns[k], ss + across * columns[k]
    if not total > 0:
        return 0.0, 0.0, 1.0, 0.0, 1.0
    down, across = float(r / total) + 0.0, float(s / total) + 0.0
    return down, across, rr / total - down * down, rs / total - down * across, ss / total - across * across


@kernel
def _inverse(a: float, b: float, c: float) -> tuple[float, float, float]:
    determinant = max(a * c - b * b, 1e-30)
    return c / determinant, -b / determinant, a / determinant


@kernel
def _positive(a: float, b: float, c: float) -> tuple[float, float, float]:
    """The symmetric matrix [[a, b], [b, c]] with negative eigenvalues raised to zero."""
    middle, radius = (a + c) / 2, np.hypot((a - c) / 2, b) + 1e-12
    high, low = max(middle + radius, 0.0), max(middle - radius, 0.0)
    share = (high - low) / (2 * radius)
    return (high + low) / 2 + share * (a - middle), share * b, (high + low) / 2 + share * (c - middle)
