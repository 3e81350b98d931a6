"""The synthetic sample, and models of it, made once for all the tests that share them."""

from functools import cache
from pathlib import Path

import numpy as np
from scipy import ndimage

import napari_aam as aam
from napari_aam.evaluation.errors import relative_distances
from napari_aam.model.procrustes import Similarity

SAMPLE = Path(__file__).parents[1] / "sample_data"


@cache
def sample(part):
    labels = aam.read_landmarks(SAMPLE / part)
    return [aam.read_image(path) for path in labels.images], labels.shapes


def trained(count=12, preset="default", **options):
    return _trained(count, preset=preset, **options)


@cache
def _trained(count, **options):
    images, shapes = sample("train")
    return aam.train(images[:count], shapes[:count], **options)


def error(shapes, truths):
    return relative_distances(np.array(shapes), truths).mean()


def box_of(shape):
    return np.array([shape.min(axis=0), shape.max(axis=0)])


def transformed(image, shape, angle=0.0, scale=1.0, mirrored=False):
    """A grey copy of `image`, turned, scaled and mirrored onto a canvas that holds it; and its `shape`."""
    grey = image.mean(axis=2) if image.ndim == 3 else image.astype(float)
    side = int(scale * np.hypot(*grey.shape))
    move = Similarity(scale * np.exp(1j * angle), 0, mirrored)
    move = move._replace(shift=complex(*(side / 2 - move(np.divide(grey.shape, 2)))))
    back = move.inverse.matrix
    return ndimage.affine_transform(grey, back, output_shape=(side, side), order=1, mode="nearest"), move(
        shape
    )
