"""Left and right specimens in one set, which must be brought to one hand before shapes are compared."""

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.model.procrustes import align_shapes, as_complex

# A shape's hand is plain if its squared Procrustes distance from one hand of the mean is at most this share
# of that from the other.
_PLAIN_RATIO = 0.25
# A set has hands if this share of its shapes are plain. In a set of worms, which bend either way, many are
# not, and reflecting those that bend left would hide real variation.
_PLAIN_SHARE = 0.9
# In a set with fewer shapes, that may happen by chance. There a hand is plain only if the two hands are this
# far apart, as a squared distance, which those of a nearly straight shape are not.
_FEW, _LEAST_DISTANCE = 8, 0.03
# Hands are two tight groups, where bends run through every degree. So how far a shape lies towards its hand
# must average this many of its standard deviations. For bends it is 1.5 to 3, and for mice seen from above 8.
_LEAST_SEPARATION = 3.5
# A chain of landmarks has no hand but its bend, and a few bends may be alike by chance. Its separation must
# be the first number, plus the second over one less than the count. Higher ones miss more ribs and claws.
_CHAIN_SEPARATION = 6, 40
_LEAST_REACH = 0.2  # A chain's ends are this share of its length apart. Those of an outline meet.
_ROUNDING = 1e-9  # Squared distances that differ by less are equal.
_ROUNDS = 3  # Of finding the mean and sorting the shapes by it. The second seldom changes anything.
_MOST_AVERAGED = 500  # Shapes that the mean is taken from. More are slower, and hardly move it.


def other_hand(shapes: Array, marked: Array | None = None) -> Array:
    """Which of `shapes` (count, landmarks, 2), NaN where missing, to reflect so that all have one hand.

    Those that are `marked` as mirrored are reflected, except where their shape plainly contradicts the mark.
    """
    flips = np.zeros(len(shapes), bool) if marked is None else np.array(marked, bool)
    known = (~np.isnan(shapes[..., 0])).sum(axis=1)
    rows = np.flatnonzero(known >= 3)
    extents = np.fmax.reduce(shapes[rows], 1, initial=-np.inf) - np.fmin.reduce(
        shapes[rows], 1, initial=np.inf
    )
    rows = rows[extents.any(axis=1)]
    if len(rows) < 2:
        return flips
    own = reflected(shapes[rows], flips[rows])
    mean, step = own[known[rows].argmax()], len(rows) // _MOST_AVERAGED + 1
    for _ in range(_ROUNDS):
        mirrored = _rarer_hand(_distances(mean, own), _distances(mean * [1, -1], own))
        mean = align_shapes(reflected(own, mirrored)[::step])[1]
    same, other = _distances(mean, own), _distances(mean * [1, -1], own)
    nearer, farther = np.minimum(same, other), np.maximum(same, other)
    # Even in a large set, rounding errors must not give a hand to points on a line.
    plain = (nearer < _PLAIN_RATIO * farther) & (
        farther > (_LEAST_DISTANCE if len(rows) < _FEW else _ROUNDING)
    )
    if plain.mean() >= _PLAIN_SHARE and _are_separate(mean, own[plain], (farther - nearer)[plain]):
        flips[rows] ^= _rarer_hand(same, other)
    return flips


def reflected(shapes: Array, which: Array) -> Array:
    """`shapes` (count, landmarks, 2), with the second axis negated in those that the mask `which` picks."""
    return shapes * np.where(which[:, None, None], [1, -1], 1)


def _are_separate(mean: Array, shapes: Array, leads: Array) -> bool:
    """Whether `shapes` vary too little to be bent one way and the other.

    `leads` are how much nearer each is to one hand of `mean` than to the other.
    """
    points = np.nan_to_num(as_complex(mean))
    along = (points * np.sqrt((points**2).sum()).conj()).real  # The mean's longest axis.
    if _are_chains(shapes) or _are_chains(shapes[:, along.argsort()]):  # The ends may be numbered first.
        least = _CHAIN_SEPARATION[0] + _CHAIN_SEPARATION[1] / (len(shapes) - 1)
    else:
        least = _LEAST_SEPARATION if len(shapes) >= _FEW else 0
    # The two hands lie nearer together where landmarks are missing.
    gaps = _distances(mean * [1, -1], np.where(np.isnan(shapes), np.nan, mean))
    leads = leads / np.maximum(gaps, _ROUNDING)
    return bool(leads.mean() > least * leads.std(ddof=1))


def _are_chains(shapes: Array) -> bool:
    """Whether the landmarks, in their order, run along an open line with no sharp turn, as on a worm."""
    steps = np.diff(as_complex(shapes))
    turns = (steps[:, 1:] * steps[:, :-1].conj()).real  # Positive for less than a right angle.
    is_open = abs(np.nansum(steps, axis=1)) > _LEAST_REACH * np.nansum(abs(steps), axis=1)
    return bool((turns > 0).sum() > _PLAIN_SHARE * np.isfinite(turns).sum() and is_open.mean() > 0.5)


def _rarer_hand(same: Array, other: Array) -> Array:
    """The smaller of the two groups that these distances from a shape and from its mirror image make.

    A shape that shares only two landmarks with it is in neither.
    """
    left, right = other < same - _ROUNDING, same < other - _ROUNDING
    return right if left.sum() > right.sum() else left


def _distances(reference: Array, shapes: Array) -> Array:
    """Each shape's squared full Procrustes distance from `reference`, over the landmarks that both have."""
    target, own = as_complex(reference), as_complex(shapes)
    known = ~np.isnan(target + own)
    counts = np.maximum(known.sum(axis=1, keepdims=True), 1)
    target, own = (np.where(known, points, 0) for points in (target, own))
    target, own = ((points - points.sum(axis=1, keepdims=True) / counts) * known for points in (target, own))
    whole = np.vecdot(target, target).real * np.vecdot(own, own).real
    return 1 - abs(np.vecdot(target, own)) ** 2 / np.where(whole > 0, whole, 1)
