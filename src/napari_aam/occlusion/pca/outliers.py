"""Segmenting a sample into object and occluder, with a Markov random field.

An object pixel's residual follows a Student distribution whose width is learned from held-out images.
An occluder's pixels follow their own histogram. Neighbours tend to be of the same kind.
"""

import math
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.compiled import kernel
from napari_aam.occlusion.pca.noise import ResidualNoise
from napari_aam.occlusion.pca.subspace import ImageSubspace

# Histogram bins for each channel, by the number of channels. Finer bins need more pixels to fill them.
_BINS = {1: 32, 2: 16, 3: 8, 4: 8}

# The terms of the Markov random field, in log odds.
_OBJECT_PRIOR = 0.4  # More masks fewer good pixels, and misses more of an occluder.
_MOST_EVIDENCE = 3.0  # What one pixel can tell its neighbours. More lets a speck spread.
_COUPLING = 6.0  # The pull of a unanimous neighbourhood. More gives smoother masks, and loses thin occluders.
_BORDER_COST = 2.0  # Of a divided neighbourhood. More favours compact masks.

_NEIGHBOURHOODS_ACROSS = 21  # The image's side over a neighbourhood's radius. More is finer, and noisier.
# Values that are solved with in each round, for each mode. More are more exact, and slower.
_POINTS_PER_MODE, _FEWEST_MODES = 50, 20
# Rounds end when less than this share of the mask changes. Stopping sooner is faster, and less exact.
_MOST_ROUNDS, _CONVERGED_SHARE = 3, 0.003
# Only pixels whose squared error is this many times the expected one shape the occluder's histogram. With
# less, a plain background takes it over.
_CLEAR_OUTLIER = 3
# The histogram's weight against a uniform one, and the share of the pixels at which it has half of that.
# Trusting it more finds flat occluders sooner, but also masks parts of the object that have their colour.
_HISTOGRAM_WEIGHT, _HISTOGRAM_PRIOR = 0.8, 0.02
# A running sum costs the same at any width, but does not vectorise, so it is slower below this one.
_WIDTH_FOR_RUNNING_SUM = 20


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A sample divided into object and `hidden` pixels, with the `cost` of that division in nats.

    `occluder` is the log probability of each histogram bin among the hidden pixels.
    """

    hidden: Array
    occluder: Array
    cost: float


class OutlierDetector:
    """Segments the samples of one subspace into object and occluder."""

    def __init__(self, space: ImageSubspace, noise: ResidualNoise, freedom: float) -> None:
        self.space, self.noise, self._freedom = space, noise, freedom
        channels = space.layout.channels
        self._bins = _BINS[channels]
        self._radius = max(1, round(math.sqrt(space.layout.pixels) / _NEIGHBOURHOODS_ACROSS))
        self._uniform = np.full(self._bins**channels, -channels * math.log(self._bins), np.float32)
        self._power = (freedom + channels) / 2
        # The Student density's constant times a bin's volume, which makes it a probability per bin.
        self._constant = (
            math.lgamma(self._power)
            - math.lgamma(freedom / 2)
            - channels / 2 * math.log(freedom * math.pi)
            + channels * math.log((space.high - space.low) / self._bins)
            + float(np.linalg.slogdet(noise.whitening)[1])
            + _OBJECT_PRIOR
        )

    @cached_property
    def _about_reconstruction(self) -> tuple[Array, Array]:
        return self._student(self.noise.residual)

    @cached_property
    def _about_mean(self) -> tuple[Array, Array]:
        return self._student(self.noise.total)

    def outliers(self, sample: Array, coefficients: Array) -> Array:
        """The mask (pixels,) of what a given reconstruction does not explain."""
        residual = sample - self.space.mean - self.space.expand(coefficients)
        bins = self._bin(sample)
        first = self._segment(residual, self._about_reconstruction, bins, self._uniform)
        return self._segment(residual, self._about_reconstruction, bins, first.occluder).hidden

    def search(self, sample: Array, coefficients: Array) -> Array:
        """The mask (pixels,) found by alternately masking, and solving with the visible pixels.

        It starts from `coefficients` and from the mean image, and continues from the one of lower cost.
        The mean image wins where the coefficients have fitted a large flat occluder.
        """
        centred, bins = sample - self.space.mean, self._bin(sample)
        starts = (
            (centred - self.space.expand(coefficients), self._about_reconstruction),
            (centred, self._about_mean),
        )
        candidates = (self._segment(residual, student, bins, self._uniform) for residual, student in starts)
        best = min((self._improve(centred, bins, start) for start in candidates), key=lambda s: s.cost)
        for _ in range(_MOST_ROUNDS):
            previous, best = best, self._improve(centred, bins, best)
            if np.count_nonzero(previous.hidden != best.hidden) < _CONVERGED_SHARE * len(bins):
                break
        return best.hidden

    def _improve(self, centred: Array, bins: Array, segmentation: Segmentation) -> Segmentation:
        visible = np.flatnonzero(~segmentation.hidden)
        # An odd step does not fall on the same columns in every row.
        step = len(visible) * len(centred) // (_POINTS_PER_MODE * max(self.space.modes, _FEWEST_MODES)) | 1
        coefficients = self.space.estimate(centred, visible[::step], self.noise.effective_variance / step)
        residual = centred - self.space.expand(coefficients)
        return self._segment(residual, self._about_reconstruction, bins, segmentation.occluder)

    def _student(self, variances: Array) -> tuple[Array, Array]:
        """Each pixel's factor on its squared residual, and its log probability at no residual."""
        peaks = self._constant - self.space.layout.channels / 2 * np.log(variances)
        return 1 / (self._freedom * variances), peaks

    def _bin(self, sample: Array) -> Array:
        scale = self._bins / (self.space.high - self.space.low)
        levels = ((sample - self.space.low) * scale).clip(0, self._bins - 1).astype(np.uint16)
        return reduce(lambda bins, level: bins * self._bins + level, levels)

    def _segment(
        self, residual: Array, student: tuple[Array, Array], bins: Array, occluder: Array
    ) -> Segmentation:
        factors, peaks = student
        distances = _squared_lengths(residual, self.noise.whitening) * factors
        as_object = peaks - self._power * np.log1p(distances)
        evidence = occluder.take(bins) - as_object
        # Mean-field steps of a Markov random field; the posterior mean runs from -1 (object) to 1 (occluder).
        posterior = np.tanh(self._local_mean(evidence.clip(-_MOST_EVIDENCE, _MOST_EVIDENCE)))
        posterior = np.tanh((evidence.clip(-_MOST_EVIDENCE) + _COUPLING * self._local_mean(posterior)) / 2)
        around = self._local_mean(posterior)
        hidden = evidence.clip(-_MOST_EVIDENCE) + _COUPLING * around > 0
        cost = _BORDER_COST * (len(bins) - around @ around) - as_object.sum() - evidence @ hidden
        clear = distances > _CLEAR_OUTLIER * len(residual) / self._freedom
        counts = _histogram(bins, hidden & clear, len(occluder))
        shares = _HISTOGRAM_WEIGHT * counts / (counts.sum() + _HISTOGRAM_PRIOR * len(bins))
        shares += (1 - shares.sum()) / len(shares)
        return Segmentation(hidden, np.log(shares).astype(np.float32), float(cost))

    def _local_mean(self, values: Array) -> Array:
        layout = self.space.layout
        means = _box_means(layout.to_planes(values), self._radius).reshape(-1)
        return means if len(means) == len(values) else means.take(layout.index)


@kernel
def _squared_lengths(residual: Array, whitening: Array) -> Array:
    lengths = np.zeros(residual.shape[1], np.float32)
    first, second = residual[0], residual[min(1, len(residual) - 1)]
    third, fourth = residual[min(2, len(residual) - 1)], residual[-1]
    weights = np.zeros(4, np.float32)
    for row in whitening:
        weights[: len(row)] = row
        a, b, c, d = weights
        for i in range(len(lengths)):
            value = a * first[i] + b * second[i] + c * third[i] + d * fourth[i]
            lengths[i] += value * value
    return lengths


@kernel
def _histogram(bins: Array, counted: Array, length: int) -> Array:
    counts = np.zeros(length)
    for i in range(len(bins)):
        if counted[i]:
            counts[bins[i]] += 1
    return counts


@kernel
def _box_means(plane: Array, radius: int) -> Array:
    """The mean over a square around each pixel, with the border repeated.

    `scipy.ndimage.uniform_filter` gives the same, but makes a whole reconstruction take twice as long.
    """
    rows, columns = plane.shape
    width = 2 * radius + 1
    scale = np.float32(1 / width**2)
    means = np.zeros((rows, columns), np.float32)
    line = np.zeros(columns + 2 * radius, np.float32)
    sums = line[radius : radius + columns]
    for row in range(-width + 1, rows):
        entering = plane[min(max(row + radius, 0), rows - 1)]
        leaving, full = plane[max(row - radius - 1, 0)], np.float32(row > 0)
        for column in range(columns):
            sums[column] += scale * (entering[column] - full * leaving[column])
        if row >= 0:
            line[:radius], line[radius + columns :] = sums[0], sums[-1]
            _add_window_sums(line, width, means[row])
    return means


@kernel
def _add_window_sums(line: Array, width: int, sums: Array) -> None:
    if width < _WIDTH_FOR_RUNNING_SUM:
        for shift in range(width):
            shifted = line[shift:]
            for k in range(len(sums)):
                sums[k] += shifted[k]
    else:
        ahead, total = line[width - 1 :], line[: width - 1].sum()
        for k in range(len(sums)):
            sums[k] += total + ahead[k]
            total += ahead[k] - line[k]
