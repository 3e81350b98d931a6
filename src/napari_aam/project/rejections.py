"""What a project teaches a model besides its labels: its false finds, and how many objects to expect."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_aam.core.arrays import Array, evenly_spaced
from napari_aam.core.labels import SMALLEST_OBJECT
from napari_aam.images.reading import ImageFile
from napari_aam.model.procrustes import object_size
from napari_aam.project.records import Key, Status
from napari_aam.project.store import Project

_MOST_REJECTED = 200


def rejected_shapes(project: Project, ids: Sequence[int]) -> dict[Key, Array]:
    """The shapes of the false finds, or of an even sample of them, in the landmarks `ids`."""
    keys = project.images.in_order(project.having(Status.NO_OBJECT))
    shapes = {key: project.record(key).shape(ids) for key in evenly_spaced(keys, _MOST_REJECTED)}
    return {
        key: shape
        for key, shape in shapes.items()
        if np.isfinite(shape).all() and object_size(shape) >= SMALLEST_OBJECT
    }


def training_options(project: Project, channel: int | None = None) -> dict[str, Any]:
    """`several` and `rejected`, for `train` on the project's labels or on one `channel` of their images."""
    shapes = rejected_shapes(project, project.landmarks.ids)
    rejected = [(ImageFile(project.source(key), channel), shape) for key, shape in shapes.items()]
    return {"several": project.settings.several, "rejected": rejected}
