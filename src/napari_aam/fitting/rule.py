"""What a Gauss-Newton fitter is: a rule that linearises the cost at the current shapes.

Equation numbers here and in the rules are those of G. Tzimiropoulos and M. Pantic, "Optimization problems
for fast AAM fitting in-the-wild", ICCV 2013. A holds m appearance modes of N samples, J is the Jacobian in
the n shape weights, and P projects out A.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.model.level import COST_STRIDE, FeatureWindows, Level


class System(NamedTuple):
    """For each image, H (n, n) and J'Pe (n,), so that the step is -inverse(H) J'Pe; and the cost e'Pe.

    The cost is NaN where the rule does not compute it.
    """

    hessians: Array
    gradients: Array
    costs: Array


class Rule(ABC):
    """Made afresh for each level of a block of fits, so it may remember their appearance weights."""

    # Whether the model was linearised, so that steps are composed, or the image, so that they are added.
    inverse = True

    def __init__(self, level: Level, windows: FeatureWindows) -> None:
        self._level, self._windows = level, windows

    @abstractmethod
    def linearise(self, items: Array, shapes: Array, errors: Array) -> System:
        """`items` numbers the images that are still moving; `errors` (count, N) is I(W) - A0."""

    def moved(self, items: Array, steps: Array) -> None:  # noqa: B027
        """Update what the rule remembers, for the steps (count, n) taken after the last `linearise`."""


def projected_system(level: Level, gradients: Array, errors: Array, weights: Array, cross: Array) -> System:
    """Equations 12 and 17 by way of 19: H = J'J - M'M and J'Pe = J'e - M'd, for M = A'J and d = A'e."""
    plain = plain_system(level, gradients, errors, weights)
    transposed = cross.transpose(0, 2, 1)
    slopes = plain.gradients - (transposed @ weights[..., None])[..., 0]
    return System(plain.hessians - transposed @ cross, slopes, plain.costs)


def plain_system(level: Level, gradients: Array, errors: Array, weights: Array | None = None) -> System:
    """J'J and J'e. Where `errors` still hold their appearance, its `weights` d correct the cost."""
    products, slopes = level.warp.grid.normal_equations(gradients, errors)
    basis = level.shape_basis
    costs = np.vecdot(errors, errors) - (0 if weights is None else np.vecdot(weights, weights))
    return System(basis @ products @ basis.T, slopes @ basis.T, costs)


def residual_costs(level: Level, errors: Array, estimate: bool = False) -> Array:
    """e'Pe = |e|^2 - |d|^2 (equation 4 at the best c), for each row of `errors`.

    An `estimate` may come from only some of the samples, and compares only with other estimates.
    """
    modes, stride = level.modes, 1
    if estimate and level.sparse_modes:
        modes, stride, errors = level.sparse_modes, COST_STRIDE, errors[:, ::COST_STRIDE].copy()
    weights = modes.project(errors)
    return (np.vecdot(errors, errors) - np.vecdot(weights, weights)) * stride
