"""Which labelled objects a search of their image misses, and how many others it finds."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from napari_aam.aam.model import Model
from napari_aam.core.arrays import Array
from napari_aam.core.layout import same_objects
from napari_aam.images.reading import ImageSource


class Detection(NamedTuple):
    """One image's search.

    `rows` are those of its labels in the experiment, and the first `missed` of them were not found.
    `extras` (count, landmarks, 2) are the finds that lie on no label.
    """

    image: str
    rows: Array
    missed: int
    extras: Array

    @property
    def labelled(self) -> int:
        return len(self.rows)

    @property
    def extra(self) -> int:
        return len(self.extras)


def detect(model: Model, image: ImageSource, name: str, rows: Array, truths: Array) -> Detection:
    """Search an image, and pair each of its `truths` (rows, landmarks, 2) with at most one find on it."""
    found = np.reshape([fit.shape for fit in model.find(image)], (-1, len(model.scheme), 2))
    located = np.isfinite(truths).any(axis=(1, 2))
    overlapping = same_objects(truths[located], found)
    pairs = np.transpose(linear_sum_assignment(overlapping, maximize=True))
    labels, finds = pairs[overlapping[tuple(pairs.T)]].T
    paired = rows[located][labels]
    missed = np.setdiff1d(rows, paired)
    return Detection(name, np.concatenate([missed, paired]), len(missed), np.delete(found, finds, axis=0))
