"""Principal components, of samples held at once or arriving one by one."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
from scipy import linalg

from napari_aam.core.arrays import Array, expect

# The most samples, and values in all, that are held at once. More keep the PCA exact for larger sets, and
# take more memory.
_BLOCK, _BLOCK_VALUES = 1024, 20_000_000
# More samples than that go in blocks of this many for each mode, or this many at least. Larger blocks cost
# more for each sample, and smaller ones are truncated more often.
_ROWS_PER_MODE, _LEAST_ROWS = 4, 400
# Between blocks, this many times the wanted modes are kept, and a few extra. More lose less to truncation,
# and leave less room for new samples.
_OVERSAMPLING, _EXTRA_MODES = 1.5, 8


@dataclass(frozen=True, eq=False)
class Subspace:
    """`mean` (N,), orthonormal rows `basis` (modes, N), and the variance along each (modes,)."""

    mean: Array
    basis: Array
    variances: Array

    def __post_init__(self) -> None:
        expect(self.basis, (len(self.variances), self.mean.size), self.mean.dtype.type, "The basis")
        if (self.variances < 0).any():
            raise ValueError("A variance is negative.")

    def __len__(self) -> int:
        return len(self.variances)

    def project(self, samples: Array) -> Array:
        """The weights (..., modes) of samples (..., N): c = A'(I - A0), equation 3."""
        return (samples - self.mean) @ self.basis.T

    def instance(self, weights: Array) -> Array:
        """A0 + Ac for weights (..., modes)."""
        return self.mean + weights.astype(self.basis.dtype) @ self.basis


def mode_count(variances: Array, keep: float, total: float | None = None) -> int:
    """How many of the descending `variances` to keep: `keep` is a count, or a share of their total."""
    if isinstance(keep, Integral):
        return min(int(keep), len(variances))
    wanted = keep * (variances.sum() if total is None else total)
    return min(int(np.searchsorted(np.cumsum(variances), wanted)) + 1, len(variances))


def principal_components(samples: Array, keep: float) -> Subspace:
    """PCA of float samples (count, N). `keep` is a count or a share of variance, capped by the rank."""
    stream = StreamedPCA(samples.shape[1], keep, len(samples), samples.dtype.type, block=len(samples))
    for sample in samples:
        stream.add(sample)
    return stream.finish()


def gram_modes(gram: Array, dtype: type, floor: float, most: int) -> tuple[Array, Array]:
    """From the Gram matrix of centred rows: each mode's sum of squares, and its coefficients on the rows.

    Modes within the rounding error of `dtype`, beside the strongest mode or `floor`, are left out.
    """
    energies, vectors = linalg.eigh(gram.astype(np.float64), driver="evd")
    noise = 10 * np.finfo(dtype).eps * max(energies[-1], floor)
    real = np.flatnonzero(energies > noise)[::-1][:most]
    return energies[real], vectors.T[real] / np.sqrt(energies[real, None])


def _block_size(length: int, keep: float, count: int) -> int:
    modes = int(keep) + _EXTRA_MODES
    most = max(min(_BLOCK, _BLOCK_VALUES // length), 2 * modes, 64)
    return min(most, max(_ROWS_PER_MODE * modes, _LEAST_ROWS)) if count > most and keep > 1 else most


class StreamedPCA:
    """PCA in bounded memory: exact for up to `block` samples, and truncated once per block after that.

    NaN in a sample stands for the mean. After `finish`, `scatter` is the samples' whole sum of squares.
    """

    def __init__(
        self, length: int, keep: float, count: int, dtype: type = np.float32, block: int = 0
    ) -> None:
        block = block or _block_size(length, keep, count)
        self._keep = keep
        self._rows: Array = np.empty((min(count, block) + 1, length), dtype)
        self._mean = np.zeros(length)
        self.count = self._summarised = self._filled = 0
        self.scatter = self._dropped = 0.0

    def add(self, sample: Array) -> None:
        if self._filled == len(self._rows) - 1:
            energies, mixing = self._decompose()
            wanted = int(_OVERSAMPLING * int(self._keep)) + _EXTRA_MODES if self._keep > 1 else len(energies)
            kept = min(len(energies), wanted, len(self._rows) * 3 // 4)
            weighted = mixing[:kept] * np.sqrt(energies[:kept, None])
            self._rows[:kept] = weighted.astype(self._rows.dtype) @ self._rows[: self._filled]
            self._dropped += energies[kept:].sum()
            self._summarised = self._filled = kept
        self._rows[self._filled] = sample
        self._filled += 1

    def finish(self) -> Subspace:
        energies, mixing = self._decompose()
        self.scatter = float(energies.sum() + self._dropped)
        modes = mode_count(energies, self._keep, self.scatter)
        basis = mixing[:modes].astype(self._rows.dtype) @ self._rows[: self._filled]
        if modes:
            # The exact fitters rely on A'A = E, which rounding spoils for the weakest modes.
            basis = np.linalg.inv(np.linalg.cholesky(basis @ basis.T)) @ basis
        return Subspace(self._mean.astype(basis.dtype), basis, energies[:modes] / max(self.count - 1, 1))

    def _decompose(self) -> tuple[Array, Array]:
        """Centre the new rows; return each mode's sum of squares, and its coefficients on the rows."""
        fresh = self._rows[self._summarised : self._filled]
        mean = fresh.mean(axis=0, dtype=np.float64)
        if (gaps := np.flatnonzero(np.isnan(mean))).size:
            known = ~np.isnan(fresh[:, gaps])
            earlier = self._mean[gaps] * 1e-6  # Decides only where this block knows nothing.
            mean[gaps] = (np.nansum(fresh[:, gaps], axis=0) + earlier) / (known.sum(axis=0) + 1e-6)
            fresh[:, gaps] = np.where(known, fresh[:, gaps], mean[gaps])
        fresh -= mean.astype(fresh.dtype)
        count = self.count + len(fresh)
        # One more row carries the scatter between the earlier samples' mean and these samples'.
        self._rows[self._filled] = np.sqrt(self.count * len(fresh) / count) * (mean - self._mean)
        self._filled += 1
        self._mean += (mean - self._mean) * len(fresh) / count
        self.count = count
        rows = self._rows[: self._filled]
        floor = np.finfo(rows.dtype).eps * count * (self._mean @ self._mean)
        return gram_modes(rows @ rows.T, rows.dtype.type, floor, count - 1)
