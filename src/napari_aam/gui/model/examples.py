"""What the Model panel trains on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from napari.layers import Image, Points

from napari_aam.core.arrays import Array
from napari_aam.core.labels import Labels
from napari_aam.core.scheme import Scheme
from napari_aam.gui.drawn import labelled_planes
from napari_aam.gui.planes import Pixels


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled images from files or from layers. `places[i]` is the path or the Plane of `images[i]`."""

    images: Sequence[Any]
    shapes: Array
    scheme: Scheme
    places: Sequence[Any]
    origin: str
    columns: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    @classmethod
    def from_labels(cls, labels: Labels, origin: str) -> Self:
        return cls(labels.images, labels.shapes, labels.scheme, labels.images, origin, labels.columns)

    @classmethod
    def from_layers(cls, image: Image, points: Points) -> Self:
        planes, shapes, scheme = labelled_planes(image, points)
        return cls(Pixels(planes), shapes, scheme, planes, image.name)
