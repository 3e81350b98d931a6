"""Landmarks on a set of images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from napari_aam.core.arrays import Array
from napari_aam.core.scheme import Scheme


@dataclass(frozen=True, eq=False)
class Labels:
    """One row per object: `images[i]` holds `shapes[i]`.

    `shapes` is (objects, landmarks, 2) in (row, column), NaN where a landmark is missing.
    `columns` holds what else is known of each object, None where it is not: "id", "group",
    "scale" (units per pixel), "unit", "frame", "status", "mirrored", "score".
    `notes` lists what a person should know about how the labels were read.
    """

    images: Sequence[Path]
    shapes: Array
    scheme: Scheme
    columns: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.shapes)

    @property
    def names(self) -> tuple[str, ...]:
        return self.scheme.names
