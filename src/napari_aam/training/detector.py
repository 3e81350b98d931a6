"""Learning the patch experts, and the poses in which the object is seen."""

import math
from collections.abc import Collection, Sequence
from itertools import chain, repeat

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.images.pyramid import Pyramid
from napari_aam.model.context import Context, context_points, field_weights
from napari_aam.model.detector import Detector
from napari_aam.model.expert_learning import BACKGROUND_SPAN, PatchBank
from napari_aam.model.experts import SIDE, windows_around
from napari_aam.model.procrustes import Similarity
from napari_aam.model.shape import ShapeModel
from napari_aam.training.specimens import Specimen, spread

# The experts' scales, in cells across the object. A coarser first scale reaches further and searches faster,
# but tells the object from clutter less well. A larger ratio saves scales, and risks a jump between them.
_COARSEST_CELLS, _SCALE_RATIO = 12, 1.75
_SHAPE_MODES = 44  # Of the experts' shape prior. More follow finer detail, at a cubic cost in time.
_LIGHT_SHAPE_MODES = 20  # The same where the experts only find the object and judge the fit.
# Up to this many specimens, each is also seen turned and scaled both ways. That makes the experts tolerant of
# a rough pose, and triples their training time.
_JITTER_UP_TO = 16
_JITTER = (0.17, 0.12)  # Standard deviations in radians and of the log scale. More blurs the experts.
# A few images show the coarse scales mostly their own surroundings, so those scales' temperatures are raised
# by these numbers over the square of the count. More leaves the shape to the finer scales and the prior.
_FEW_IMAGES, _FEW_IMAGES_CAUTION = 3, (8.0, 2.0)
# How far beyond the landmarks the context reaches at the coarsest scales, in object sizes. More sees more of
# an object that has few landmarks, and more of what merely lay around it.
_CONTEXT_MARGINS = (0.12, 0.35)

# These trade the time and memory of training for more examples.
_MOST_PATCHES = 30_000  # Views times landmarks, at each scale,
_LEAST_VIEWS = 120  # though that never cuts the views below this.
_LEAST_PER_LANDMARK = 20  # Images are added until a landmark that is often missing has this many examples.
_BACKGROUND_IMAGES = 12  # The background's statistics come from this many images,
_BACKGROUND_WINDOWS, _LEAST_WINDOWS_EACH = 60, 12  # and this many windows in all and from each.
_TURNED_WINDOWS = 32  # A few images each add this, over their count squared, at each of two random angles.
_CONTEXT_IMAGES = 24
_MOST_POSES = 200  # Kept for the search's prior.


class DetectorLearner:
    """Patch experts up to a scale of `finest` cells across the object, from some of the `specimens`.

    A view is a specimen or a jittered copy of one. `most_views` limits their number, and so the time.
    A `light` detector has only linear filters and fewer shape modes. It places landmarks less precisely.
    """

    def __init__(
        self,
        shape: ShapeModel,
        specimens: Sequence[Specimen],
        finest: float,
        most_views: int,
        one_hand: bool,
        light: bool = False,
    ) -> None:
        self._one_hand, self._light = one_hand, light
        self._mean, self._symmetric = shape.mean, any(specimen.mirror_copy for specimen in specimens)
        self._copies = 3 if len(specimens) <= _JITTER_UP_TO else 1
        most_views = min(most_views, max(_LEAST_VIEWS, _MOST_PATCHES // len(shape.mean)))
        own = [specimen for specimen in specimens if not specimen.mirror_copy]
        views_each = self._copies * (1 + self._symmetric)
        self.images = _covering(own, most_views // views_each)
        count = round(math.log(finest / _COARSEST_CELLS, _SCALE_RATIO)) + 1
        self._sizes = np.geomspace(_COARSEST_CELLS, finest, count).tolist()
        views = len(self.images) * views_each
        self._patches = [np.empty((len(shape.mean), views, SIDE, SIDE, 8), np.float32) for _ in self._sizes]
        self._surroundings: list[list[Array]] = [[] for _ in self._sizes]
        self._background_images = {
            sorted(self.images)[index] for index in spread(len(self.images), _BACKGROUND_IMAGES)
        }
        self._context_images = {
            sorted(self.images)[index] for index in spread(len(self.images), _CONTEXT_IMAGES)
        }
        self._context_points = [context_points(shape.mean, margin) for margin in _CONTEXT_MARGINS]
        self._context_weights = [field_weights(shape.mean, points) for points in self._context_points]
        self._context_patches: list[tuple[int, list[Array]]] = []
        self._views: list[Specimen] = []
        self._poses: list[tuple[float, ...]] = []
        self._banks: list[PatchBank] = []
        self._random = np.random.default_rng(0)

    def add(self, image: Pyramid, specimen: Specimen) -> None:
        pose = specimen.pose(self._mean)
        if not specimen.mirror_copy:
            share = pose.scale / math.sqrt(image.shape[0] * image.shape[1])
            place = np.divide((pose.shift.real, pose.shift.imag), image.shape)
            self._poses.append((float(np.angle(pose.factor)), pose.scale, share, specimen.mirrored, *place))
        if specimen.image not in self.images:
            return
        if specimen.image in self._background_images and not specimen.mirror_copy:
            self._add_background(image, pose, specimen)
        if specimen.image in self._context_images:
            self._add_context(image, pose, specimen)
        turn, growth = self._random.normal(0, _JITTER)
        for sign in (0, 1, -1)[: self._copies]:
            view = Similarity(pose.factor * np.exp(sign * complex(growth, turn)), pose.shift, pose.mirrored)
            points = view.inverse(specimen.shape)
            for size, patches in zip(self._sizes, self._patches, strict=True):
                patches[:, len(self._views)] = windows_around(image, view, points, size, SIDE)
            self._views.append(specimen)

    def without(self, images: Collection[int], shape: ShapeModel) -> Detector:
        """The detector as it would be had these `images` not been seen."""
        known = np.array([view.known for view in self._views]).T
        while self._patches:
            size, surroundings = self._sizes[len(self._banks)], np.concatenate(self._surroundings.pop(0))
            self._banks.append(PatchBank.of(size, self._patches.pop(0), known, surroundings))
        views = np.array([view.image not in images for view in self._views])
        count = len(self.images)
        cautions = [1 + caution / count**2 for caution in _FEW_IMAGES_CAUTION if count <= _FEW_IMAGES]
        scales = tuple(
            bank.experts(views, self._copies, caution, quadratic=not self._light)
            for bank, caution in zip(self._banks, chain(cautions, repeat(1.0)), strict=False)
        )
        seen = [patches for image, patches in self._context_patches if image not in images]
        contexts = tuple(
            Context(self._mean, points, bank.linear_experts(np.mean(patches, axis=0)))
            for bank, points, patches in zip(
                self._banks, self._context_points, zip(*seen, strict=True), strict=False
            )
        )
        poses = np.array(self._poses, float)[spread(len(self._poses), _MOST_POSES)]
        shape = shape.resized(1, _LIGHT_SHAPE_MODES if self._light else _SHAPE_MODES)
        return Detector(shape, scales, poses, self._symmetric, self._one_hand, contexts)

    def _add_background(self, image: Pyramid, pose: Similarity, specimen: Specimen) -> None:
        images = len(self._background_images)
        count = max(_LEAST_WINDOWS_EACH, _BACKGROUND_WINDOWS // images)
        samples = [(pose, self._random.permutation(pose.inverse(specimen.shape))[:count])]
        if images <= _FEW_IMAGES:
            for turn in np.exp(2j * np.pi * self._random.random(2)):
                places = self._random.uniform(-0.6, 0.6, (_TURNED_WINDOWS // images**2, 2))
                samples.append((pose._replace(factor=pose.factor * turn), places))
        for size, found in zip(self._sizes, self._surroundings, strict=True):
            found += [windows_around(image, view, points, size, BACKGROUND_SPAN) for view, points in samples]

    def _add_context(self, image: Pyramid, pose: Similarity, specimen: Specimen) -> None:
        bend = pose.inverse(specimen.shape) - self._mean
        patches = [
            windows_around(image, pose, points + weights @ bend, size, SIDE)
            for size, points, weights in zip(
                self._sizes, self._context_points, self._context_weights, strict=False
            )
        ]
        self._context_patches.append((specimen.image, patches))


def _covering(specimens: Sequence[Specimen], most: int) -> set[int]:
    """About `most` images at even steps, and more where a landmark is placed on too few of those."""
    known = np.array([specimen.known for specimen in specimens])
    chosen = np.zeros(len(specimens), bool)
    chosen[spread(len(specimens), most)] = True
    for placed in known.T:
        lacking = min(most, _LEAST_PER_LANDMARK) - np.count_nonzero(placed & chosen)
        chosen[np.flatnonzero(placed & ~chosen)[: max(lacking, 0)]] = True
    return {specimens[index].image for index in np.flatnonzero(chosen).tolist()}
