"""Where an image has room for another object, beside those that are known."""

import math

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.layout import SAME_OBJECT, Footprints

_PLACES = np.linspace(0.1, 0.9, 7)  # Down and across the image, at which an object is tried for room,
_TURNS = np.exp(1j * np.pi * np.arange(4) / 4)  # and its angles there.
_AMPLE = 8  # An image with this many times an object's area surely has room, if only between those places.


def fit_beside(footprints: Footprints, known: Array, image_shape: tuple[int, int]) -> Array:
    """Which `footprints` lie mostly within the image and off the `known` shapes (count, landmarks, 2)."""
    points = footprints.samples()
    free = (
        (points.real > 0)
        & (points.imag > 0)
        & (points.real < image_shape[0])
        & (points.imag < image_shape[1])
    )
    for shape in known:
        free &= Footprints.of(shape).distances(points) > 1
    return free.mean(axis=-1) > 1 - SAME_OBJECT


def has_room(shape: Array, known: Array, image_shape: tuple[int, int]) -> bool:
    """Whether an object as large as `shape` (landmarks, 2) would fit beside the `known` ones anywhere."""
    own = Footprints.of(shape)
    if math.prod(image_shape) > _AMPLE * math.pi * abs(own.axis) * own.width:
        return True
    centres = (_PLACES[:, None] * image_shape[0] + 1j * _PLACES * image_shape[1]).reshape(-1, 1)
    return bool(fit_beside(Footprints(centres, abs(own.axis) * _TURNS, own.width), known, image_shape).any())
