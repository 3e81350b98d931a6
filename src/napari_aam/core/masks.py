"""Closed outlines as masks."""

import numpy as np
from numpy.typing import ArrayLike

from napari_aam.core.arrays import Array
from napari_aam.core.curves import is_closed
from napari_aam.core.scheme import Scheme


def closed_curves(scheme: Scheme) -> dict[str, list[int]]:
    """The closed curves by name. Raises ValueError if there are none."""
    named = scheme.curves_by_name.items()
    if not (closed := {name: list(curve) for name, curve in named if is_closed(curve)}):
        raise ValueError("These landmarks have no closed curve to fill. Trace one first.")
    return closed


def filled(outline: Array, size: tuple[int, ...]) -> Array:
    """Whether the centre of each pixel in an image of `size` is within `outline` (points, 2).

    This is scikit-image's `polygon2mask` by scan lines. That tests each pixel against each side, which takes
    seconds on a photograph.
    """
    crossings = np.zeros((size[0], size[1] + 1), bool)
    for start, end in zip(outline, np.roll(outline, -1, axis=0), strict=True):
        rows = np.arange(*np.ceil(sorted([start[0], end[0]])).clip(0, size[0]).astype(int))
        columns = start[1] + (rows - start[0]) / (end[0] - start[0] or 1) * (end[1] - start[1])
        crossings[rows, np.ceil(columns).clip(0, size[1]).astype(int)] ^= True
    return np.logical_xor.accumulate(crossings[:, :-1], axis=1)


def outline_masks(shape: ArrayLike, scheme: Scheme, size: tuple[int, ...]) -> dict[str, Array]:
    """Fill each closed curve of a shape.

    Parameters
    ----------
    shape : (landmarks, 2) array_like
        The points as (row, column), such as a fit's.
    scheme : Scheme
        Says which of them form closed curves.
    size : tuple of int
        The image's shape, which begins with its rows and columns.

    Returns
    -------
    dict of str to (rows, columns) ndarray of bool
        For each closed curve by name, the pixels whose centres are inside. Masks may overlap. A curve that
        lacks a point is left out.

    Raises
    ------
    ValueError
        If the scheme has no closed curve, or the shape has other landmarks.

    Examples
    --------
    >>> square = aam.Scheme([f"box {n}" for n in range(4)], curves=[(0, 1, 2, 3, 0)])
    >>> masks = aam.outline_masks([(0.5, 0.5), (0.5, 3.5), (2.5, 3.5), (2.5, 0.5)], square, (5, 5))
    >>> int(masks["box"].sum())
    6
    """
    points = np.asarray(shape, float)
    if points.shape != (len(scheme), 2):
        raise ValueError(f"The shape is {points.shape}, but the scheme has {len(scheme)} landmarks.")
    outlines = {name: points[curve] for name, curve in closed_curves(scheme).items()}
    return {name: filled(outline, size) for name, outline in outlines.items() if np.isfinite(outline).all()}
