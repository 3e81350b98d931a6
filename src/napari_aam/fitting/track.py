"""One fit in progress, which each stage of a fitter advances."""

from dataclasses import dataclass, field
from typing import NamedTuple

from napari_aam.core.arrays import Array
from napari_aam.images.pyramid import Pyramid


class Run(NamedTuple):
    """The shapes (iterations + 1, landmarks, 2) that one level went through, and their costs or NaN."""

    level: int
    shapes: Array
    costs: Array


@dataclass
class Track:
    """`shape` is the best so far, in the image's pixels. `pins` (landmarks, 2) is NaN where not pinned."""

    image: Pyramid
    shape: Array
    mirrored: bool = False
    pins: Array | None = None
    runs: list[Run] = field(default_factory=list)
    stopped: str = ""
    cost: float = float("nan")
