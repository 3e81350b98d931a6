"""Dividing labels so that no image, and no subject, is both trained on and tested."""

import re
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from napari_aam.aam.examples import is_path
from napari_aam.core.arrays import Array
from napari_aam.core.labels import Labels
from napari_aam.evaluation.naming import identities

_BY_PATH: dict[str, Callable[[Path], Hashable]] = {
    "folder": lambda path: path.parent,
    "file": lambda path: path,
    "prefix": lambda path: re.sub(r"[-_ ][^-_ ]*$", "", path.stem),
}
_NOT_SUBJECTS = {"scale", "unit", "frame", "status", "mirrored", "score", "model_points", "unchecked_points"}


class Split(NamedTuple):
    """Rows to train on, and rows to test that model on."""

    train: Array
    test: Array


def groupings(labels: Labels) -> list[str]:
    """What these labels can be grouped by."""
    filled = [
        name for name, values in labels.columns.items() if any(isinstance(v, str | int) for v in values)
    ]
    by_path = list(_BY_PATH) if all(map(is_path, labels.images)) else []
    return list(dict.fromkeys(name for name in filled + by_path if name not in _NOT_SUBJECTS))


def subjects_of(labels: Labels, group: str | None) -> Array:
    """A number for each row, equal for rows that share an image or a value of `group`."""
    images = _numbered(identities(labels))
    if group is None:
        return images
    if group not in groupings(labels):
        raise ValueError(
            f"These labels cannot be grouped by {group!r}, only by: {', '.join(groupings(labels))}."
        )
    values = labels.columns.get(group) or [_BY_PATH[group](Path(image)) for image in labels.images]
    # An object of no stated subject is a subject of its own.
    named = _numbered([(row,) if value in (None, "") else value for row, value in enumerate(values)])
    links = coo_array((np.ones(len(labels)), (images, len(labels) + named)), (2 * len(labels),) * 2)
    return _numbered(connected_components(links, directed=False)[1][images].tolist())


def make_splits(subjects: Array, folds: int) -> list[Split]:
    """At most `folds` splits of even size, which test each row once. The same subjects give the same ones."""
    _, subjects, sizes = np.unique(subjects, return_inverse=True, return_counts=True)
    shuffled = np.random.default_rng(0).permutation(len(sizes))
    filled, homes = np.zeros(min(folds, len(sizes)), int), np.empty_like(sizes)
    for subject in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        homes[subject] = filled.argmin()
        filled[homes[subject]] += sizes[subject]
    held = homes[subjects] == np.arange(len(filled))[:, None]
    return [Split(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in held]


def leaks(labels: Labels) -> list[str]:
    """Notes on what suggests that ungrouped folds would see one subject on both sides."""
    images = subjects_of(labels, None).max()
    reasons = {"id": "share an ID", "file": "are frames of one file"}
    return [
        f"Some images {reason}, so one subject may be both trained on and tested, which makes errors "
        f"look small. Group by {group} to prevent that."
        for group, reason in reasons.items()
        if group in groupings(labels) and subjects_of(labels, group).max() < images
    ]


def _numbered(values: Sequence[Hashable]) -> Array:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], int)
