"""Which poses to try in a search, and the prior probability of each."""

import cmath
import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import product

import numpy as np
from scipy.special import expit

from napari_aam.core.arrays import Array, evenly_spaced
from napari_aam.model.detector import Detector
from napari_aam.model.procrustes import Similarity, as_complex, object_size

# The grid of poses. A finer or wider one misses fewer objects, and takes longer. Sizes are counted in steps:
# step k is SIZE_RATIO ** k pixels across.
ANGLES = 24  # In a full turn. It is a multiple of 4, so that quarter turns share their features.
SIZE_RATIO = 1.2
_ANGLE_REACH, _SIZE_REACH = 0.7, 0.6  # Steps to either side of a training pose that count as like it.
SMALLEST_PIXELS = 20  # The smallest object that is looked for.
_LARGEST_SHARE = 1.5  # The largest, as a share of the image's longer side.
_LEAST_LARGEST_STEP = 10  # Even in a tiny image, the sizes go up to this step.
# A size costs more the smaller it is, so these limit how many steps down the search goes:
_LIKELY_STEPS = 22  # from the largest, for sizes like the training images';
_TURNED_STEPS = 10  # from the largest of those, for sizes that are tried at every angle;
_EXTRA_STEPS = 4  # from the smallest of those, for the last stage,
_ANY_SIZE_STEPS = 11  # which also goes at least this far down from the largest.
# With a box, step 0 fills it. The last stage allows for a box that was drawn much too loosely.
_BOX_SIZE_RATIO = 1.12
_BOX_STEPS, _LOOSE_BOX_STEPS = {-1, 0, 1}, {-5, -3, -1, 0, 1, 3}

# The prior is a kernel density around the training poses, above a floor. Narrower kernels and lower floors
# reject more look-alikes, and more true objects in a new pose.
_ANGLE_DEVIATION = 0.25  # Radians.
_SIZE_DEVIATION = 0.25  # Of the size's logarithm.
_PLACE_DEVIATION = 0.2  # Object sizes.
_STRAY_SHARE = 0.1  # Of the objects that lie at any angle, in a set whose others lie alike.
_ANGLES_COMPARED = 24  # This many training angles decide whether it is such a set.
_SIZE_PLACE_FLOOR = 0.05  # The same of a new size, or of a new place in the image.
# A box replaces the size and place by a Student's t, whose heavy tails forgive a box that is drawn badly.
_BOX_CENTRE_DEVIATION = 0.08  # Object sizes.
_BOX_SIZE_DEVIATION = 0.1  # Of the size's logarithm.
_BOX_TAIL = 6  # The squared distance, in deviations, at which the cost turns from quadratic to logarithmic.


class PosePrior:
    """What the training images, and a `box` (2, 2) if there is one, say of the object's pose in an image.

    `alignment` is the chance that the set's objects lie alike, and not at any angle.
    """

    def __init__(self, detector: Detector, image_shape: tuple[int, int], box: Array | None) -> None:
        self._detector, self._image_shape, self._box = detector, image_shape, box
        self._box_place = ((), 0.0) if box is None else (box.mean(axis=0).tolist(), object_size(box))
        pixels, shares = detector.poses.T[1:3]
        self._places = as_complex(detector.poses[:, 4:] * image_shape)
        self._angles = _angle_prior(detector)
        self.alignment = self._angles.alignment
        # The object may keep its size in pixels, or its share of the image.
        self._log_sizes = np.log(np.concatenate([pixels, shares * math.sqrt(math.prod(image_shape))]))

    def surprise(self, pose: Similarity, shape: Array) -> float:
        """The negative log prior of `shape` (landmarks, 2) at `pose`; about 0 for the likeliest."""
        surprise = self._angles.surprise(pose)
        if self._box is None:
            size_gap = self.size_gap(pose) / _SIZE_DEVIATION
            place_gap = abs(self._places - pose.shift).min() / pose.scale / _PLACE_DEVIATION
            densities = (math.exp(-gap * gap / 2) + _SIZE_PLACE_FLOOR for gap in (size_gap, place_gap))
            return surprise - math.log(math.prod(densities))
        (top, left), (bottom, right) = shape.min(axis=0).tolist(), shape.max(axis=0).tolist()
        centre, size = self._box_place
        place_gap = math.dist(((top + bottom) / 2, (left + right) / 2), centre) / size / _BOX_CENTRE_DEVIATION
        size_gap = math.log((bottom - top + right - left) / 2 / size + 1e-9) / _BOX_SIZE_DEVIATION
        return surprise + _BOX_TAIL / 2 * math.log1p((place_gap**2 + size_gap**2) / _BOX_TAIL)

    def size_gap(self, pose: Similarity) -> float:
        """The logarithm of the ratio between this size and the nearest one in training."""
        return float(abs(self._log_sizes - math.log(pose.scale)).min())

    def stages(self, sparse: bool = False) -> Iterator[list[Similarity]]:
        """Three lists of poses, with no position and no repeats, from the likeliest to the least likely.

        They are those like the training images' with their mirror images, every angle, and every size.
        If `sparse`, one more comes first: every other angle and size of the first list. Half of the poses at
        every angle are then left for the last list.
        """
        angle_step = 2 * math.pi / ANGLES
        hands = (False, True) if self._detector.may_be_mirrored else (False,)
        usual = {
            (turn % ANGLES, hand)
            for hand in hands
            for turn in _steps_near(self._angles.by_hand[hand] / angle_step, _ANGLE_REACH)
        }
        likely, large, every = self._size_steps()

        def pose(turn: int, size: int, hand: bool) -> Similarity:
            turned = Similarity(complex(math.cos(turn * angle_step), math.sin(turn * angle_step)), 0, hand)
            if self._box is None:
                return turned._replace(factor=turned.factor * SIZE_RATIO**size)
            unit = self._box_place[1] / object_size(turned(self._detector.shape.mean))
            return turned._replace(factor=turned.factor * unit * _BOX_SIZE_RATIO**size)

        stages: tuple[set[tuple[int, int, bool]], ...] = (
            {(turn, size, hand) for turn, hand in usual for size in large},
            {*product(range(ANGLES), large, hands)},
            {*product(range(ANGLES), every, hands)}
            | {(turn, size, hand) for turn, hand in usual for size in likely if not hand},
        )
        if sparse:
            middle = round(np.median(self._log_sizes) / math.log(SIZE_RATIO))
            some = {pose for pose in stages[0] if pose[0] % 2 == (pose[1] - middle) % 2 == 0}
            chequered = {pose for pose in stages[1] if (pose[0] + pose[1]) % 2 == 0}
            stages = (some, stages[0], chequered, stages[1] | stages[2])
        done: set[tuple[int, int, bool]] = set()
        for stage in stages:
            fresh = sorted(stage - done)
            done.update(fresh)
            yield [pose(*choice) for choice in fresh]

    def _size_steps(self) -> tuple[set[int], set[int], set[int]]:
        """The likely sizes, those of them that are large enough to try at every angle, and all."""
        if self._box is not None:
            return _BOX_STEPS, _BOX_STEPS, _LOOSE_BOX_STEPS
        largest = math.floor(math.log(_LARGEST_SHARE * max(self._image_shape), SIZE_RATIO))
        largest = max(largest, _LEAST_LARGEST_STEP)
        smallest = min(largest, math.ceil(math.log(SMALLEST_PIXELS, SIZE_RATIO)))
        near = _steps_near(self._log_sizes / math.log(SIZE_RATIO), _SIZE_REACH)
        likely = {min(max(step, smallest), largest) for step in near}
        likely = {step for step in likely if step >= min(max(likely), largest - _LIKELY_STEPS)}
        large = {step for step in likely if step >= max(likely) - _TURNED_STEPS}
        lowest = max(smallest, min(min(large) - _EXTRA_STEPS, largest - _ANY_SIZE_STEPS))
        return likely, large, set(range(lowest, largest + 1))


class _AnglePrior:
    """The part of the prior that every image shares. `by_hand` holds the plain and the mirrored angles."""

    def __init__(self, detector: Detector) -> None:
        angles, hands = detector.poses[:, 0], detector.poses[:, 3]
        # A mirror image may also lie as an object of the other hand does after a flip of its image.
        plain, mirrored = angles[hands == 0], angles[hands != 0]
        plain = plain if len(plain) else -mirrored
        self.by_hand = plain, np.concatenate([mirrored, -plain, math.pi - plain])
        self.alignment = _alignment(evenly_spaced(plain, _ANGLES_COMPARED))
        self._peak_density = self._density(plain[:, None], False).max()

    def surprise(self, pose: Similarity) -> float:
        return -math.log(self._density(cmath.phase(pose.factor), pose.mirrored) / self._peak_density)

    def _density(self, angle: Array | float, mirrored: bool) -> Array:
        """A mixture of the training angles' kernels and of any angle, over the density of any angle."""
        share, angles = self.alignment * (1 - _STRAY_SHARE), self.by_hand[bool(mirrored)]
        return share / len(angles) * _angle_kernel(angles - angle).sum(axis=-1) + 1 - share


_angle_prior = lru_cache(maxsize=2)(_AnglePrior)


def _angle_kernel(gaps: Array) -> Array:
    """A von Mises density at `gaps` in radians, over the density of any angle."""
    return np.exp((np.cos(gaps) - 1) / _ANGLE_DEVIATION**2) * math.sqrt(2 * math.pi) / _ANGLE_DEVIATION


def _alignment(angles: Array) -> float:
    """The chance that a set's objects lie alike: each of `angles` is predicted from those before it."""
    earlier = np.tril(_angle_kernel(angles[:, None] - angles), -1).sum(axis=1)[1:] / np.arange(1, len(angles))
    return float(expit(np.log((1 - _STRAY_SHARE) * earlier + _STRAY_SHARE).sum()))


def _steps_near(values: Array, reach: float) -> set[int]:
    """The whole numbers nearest to each of `values`, and to the points `reach` to either side of it."""
    return set(np.rint(values[:, None] + (-reach, 0, reach)).astype(int).ravel().tolist())
