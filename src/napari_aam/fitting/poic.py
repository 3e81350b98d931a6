"""Project-out inverse compositional fitting: equations 8 and 9."""

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.fitting.rule import Rule, System
from napari_aam.model.level import FeatureWindows, Level


class Poic(Rule):
    """The Jacobian of the mean texture stands in for every texture's, so a step costs only nN."""

    def __init__(self, level: Level, windows: FeatureWindows) -> None:
        super().__init__(level, windows)
        self._jacobian, hessian = level.projected_jacobian
        self._hessians = np.repeat(hessian[None], len(windows.values), axis=0)
        self._costs = np.full(len(windows.values), np.nan, np.float32)

    def linearise(self, items: Array, shapes: Array, errors: Array) -> System:
        return System(self._hessians[: len(items)], self._jacobian.project(errors), self._costs[: len(items)])
