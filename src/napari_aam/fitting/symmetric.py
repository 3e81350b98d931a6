"""A step that linearises halfway between the image and the model (efficient second-order minimisation)."""

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.fitting.rule import System, project, projected_system
from napari_aam.model.level import Canvas, Level


class Symmetric:
    """With few training images neither the model's gradients nor the image's are as good as their mean."""

    inverse = True

    def __init__(self, level: Level, canvas: Canvas) -> None:
        self._level = level

    def linearise(self, items: Array, shapes: Array, errors: Array) -> System:
        level, sampling = self._level, self._level.warp.sampling
        gradients = sampling.gradients(level.appearance.mean + np.float32(0.5) * errors)
        cross = sampling.cross(gradients, level.appearance.basis) @ level.shape_basis.T
        return projected_system(level, gradients, errors, project(level, errors), cross)

    def moved(self, items: Array, steps: Array) -> None:
        pass
