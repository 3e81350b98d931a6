"""Fast-SIC (equations 10 to 13), and its approximation of section 4.2."""

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.fitting.rule import Rule, System, plain_system, projected_system
from napari_aam.model.level import FeatureWindows, Level


class FastSic(Rule):
    """Gives exactly SIC's update, in one pass over A where the paper takes n."""

    def __init__(self, level: Level, windows: FeatureWindows) -> None:
        super().__init__(level, windows)
        self._weights: Array | None = None
        self._cross = np.empty(0)
        # The table of A'J_i has m * m * n entries, and pays only while it is smaller than A.
        self._tabled = 2 * len(level.appearance) * len(level.shape.basis) < level.appearance.mean.size

    def linearise(self, items: Array, shapes: Array, errors: Array) -> System:
        level, grid = self._level, self._level.warp.grid
        if self._weights is None:
            self._weights = level.modes.project(errors)
        weights = self._weights[items]
        projections, textures = level.modes.project_and_synthesise(errors, level.appearance.mean, weights)
        gradients = grid.gradients(textures)
        if self._tabled:
            of_mean, of_modes = level.cross_terms
            cross = of_modes.synthesise(of_mean, weights)
            self._cross = cross.reshape(*weights.shape, len(level.shape_basis))
        else:
            self._cross = grid.cross(gradients, level.modes) @ level.shape_basis.T
        self._weights[items] = projections
        return projected_system(level, gradients, errors, projections, self._cross)

    def moved(self, items: Array, steps: Array) -> None:
        """Equation 10: c becomes d - M dp, and the step is -dp."""
        assert self._weights is not None
        self._weights[items] += (self._cross @ steps.astype(np.float32)[..., None])[..., 0]


class FastSicApprox(Rule):
    """Fast-SIC with J'J for its Hessian, at the texture that best explains the image."""

    def linearise(self, items: Array, shapes: Array, errors: Array) -> System:
        level = self._level
        mean = level.appearance.mean
        textures = level.modes.synthesise(mean, level.modes.project(errors))
        return plain_system(level, level.warp.grid.gradients(textures), errors + mean - textures)
