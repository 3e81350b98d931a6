"""The training objects as the model sees them: all of one hand, complete, and mirrored if symmetric."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.labels import Labels
from napari_aam.images.pyramid import Pyramid
from napari_aam.model.experts import SIDE, windows_around
from napari_aam.model.procrustes import Similarity, fit_similarity
from napari_aam.model.shape import ShapeModel, learn_shapes
from napari_aam.model.symmetry import allowed_gap, mirrored_minority, reflections
from napari_aam.training.examples import read_examples

# The test of symmetry compares patches of this many images, at this many cells across the object. More images
# are surer and slower; finer cells see small differences between the sides, and more noise.
_SYMMETRY_IMAGES, _SYMMETRY_CELLS = 8, 32
# How like the objects a flipped one must look: the first number if their mean shape is its own mirror image,
# and the second more if it has the allowed gap. Lower values double the examples of more objects, but a wrong
# guess mixes up their two sides.
_LEAST_LIKENESS, _LIKENESS_PER_GAP = 0.3, 0.27
# The most gap, over the allowed one. Many landmarks are bent towards their reflection, so even a chest's,
# whose heart lies to one side, come near 1. Few on few images may all lean one way, as a turned head's do.
_LOPSIDED_IF_MANY, _LOPSIDED, _LOPSIDED_IF_FEW_IMAGES = 0.85, 1.0, 1.5
_FEW_LANDMARKS, _FEW_IMAGES = 9, 5
# An object's correlation with its own mirror image counts as this many other images. That between two images
# is taken to be at least about this, since it may be near zero by chance.
_OWN_IMAGE_WEIGHT, _USUAL_CORRELATION = 0.5, 0.35
_LEAST_SCATTER = 0.025  # Of shapes about their mean, in object sizes. It is assumed for a single image.


class Specimen(NamedTuple):
    """An object in image number `image`. `shape` (landmarks, 2) is estimated where not `known` (landmarks,).

    If `mirrored`, the model sees the image flipped. A `mirror_copy` is such a second, flipped view
    of a symmetric object.
    """

    image: int
    shape: Array
    known: Array
    mirrored: bool
    mirror_copy: bool = False

    def pose(self, mean: Array) -> Similarity:
        return fit_similarity(mean, self.shape, self.mirrored)

    def flipped(self, order: Array) -> "Specimen":
        return Specimen(self.image, self.shape[order], self.known[order], not self.mirrored, True)


def gather_specimens(examples: Labels) -> tuple[list[Specimen], Array | None]:
    """One specimen for each image and, if the object is symmetric, its mirror copy; and the mirror order."""
    hands = mirrored_minority(examples.shapes)
    flips = np.where(hands[:, None, None], [1, -1], 1)
    model, completed = learn_shapes(examples.shapes * flips, smooth=True)
    known = ~np.isnan(examples.shapes[..., 0])
    specimens = list(map(Specimen, range(len(examples)), completed * flips, known, hands.tolist()))
    order = np.array(examples.scheme.mirror_order) if examples.scheme.pairs else None
    order = _guessed_mirror_order(examples, specimens, model.mean) if order is None else order
    if order is None:
        return specimens, None
    return [view for specimen in specimens for view in (specimen, specimen.flipped(order))], order


def shape_model_of(specimens: Sequence[Specimen], smooth: bool) -> ShapeModel:
    shapes = np.array([specimen.shape * (1, -1 if specimen.mirrored else 1) for specimen in specimens])
    own = np.array([not specimen.mirrored for specimen in specimens])
    return learn_shapes(shapes, smooth, np.array([specimen.known for specimen in specimens]), own)[0]


def spread(count: int, most: int) -> list[int]:
    """At most `most` of the numbers below `count`, at even steps."""
    return [index * count // min(most, count) for index in range(min(most, count))]


def by_image(
    examples: Labels, specimens: Sequence[Specimen], task: str
) -> Iterator[tuple[Pyramid, list[Specimen]]]:
    """Read each image once, for all of its specimens."""
    groups: dict[int, list[Specimen]] = {}
    for specimen in specimens:
        groups.setdefault(specimen.image, []).append(specimen)
    return ((image, groups[index]) for index, image in read_examples(examples, groups, task))


def _guessed_mirror_order(examples: Labels, specimens: list[Specimen], mean: Array) -> Array | None:
    """Each landmark's mirror partner, if both the shape and the look of the object are symmetric."""
    offsets = [specimen.pose(mean).inverse(specimen.shape) - mean for specimen in specimens]
    scatter = np.linalg.norm(offsets, axis=2).mean() * np.sqrt(len(offsets) / max(len(offsets) - 1, 1))
    standard_error = max(scatter, _LEAST_SCATTER) / np.sqrt(len(offsets))
    allowed = allowed_gap(mean, standard_error)
    most = _LOPSIDED_IF_FEW_IMAGES if len(specimens) <= _FEW_IMAGES else _LOPSIDED
    most = allowed * (most if len(mean) <= _FEW_LANDMARKS else _LOPSIDED_IF_MANY)
    possible = [reflection for reflection in reflections(mean) if reflection.gap < most]
    if not possible:
        return None
    gaps, orders = zip(*possible, strict=True)
    needed = _LEAST_LIKENESS + _LIKENESS_PER_GAP * np.array(gaps) / allowed
    margins = _flipped_likeness(examples, specimens, mean, orders) - needed
    return orders[margins.argmax()] if margins.max() > 0 else None


def _flipped_likeness(
    examples: Labels, specimens: list[Specimen], mean: Array, orders: Sequence[Array]
) -> Array:
    """For each of the mirror `orders`, how like the objects a flipped one looks. Unflipped, it is about 1."""

    def look(image: Pyramid, specimen: Specimen) -> Array:
        pose = specimen.pose(mean)
        patches = windows_around(image, pose, pose.inverse(specimen.shape), _SYMMETRY_CELLS, SIDE)
        return (patches - patches.mean(axis=(0, 1, 2))).ravel()

    rows = spread(len(specimens), _SYMMETRY_IMAGES)
    looks = np.array(
        [
            [look(image, view) for view in (specimens[row], *map(specimens[row].flipped, orders))]
            for row, image in read_examples(examples, rows, "Checking for symmetry")
        ]
    )
    plain = looks[:, 0]
    with_own, with_others = (np.einsum("ivd,id->v", looks, other) for other in (plain, plain.sum(0) - plain))
    unflipped = _USUAL_CORRELATION * with_own[0] + max(with_others[0], 0)
    return (_OWN_IMAGE_WEIGHT * with_own[1:] + with_others[1:]) / (unflipped + 1e-9)
