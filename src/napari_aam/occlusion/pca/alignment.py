"""Cutting landmarked objects out of their images in one pose, so that a subspace can be learned."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from napari_aam.core.arrays import Array, expect
from napari_aam.core.progress import with_progress
from napari_aam.images.pyramid import open_image
from napari_aam.images.reading import ImageSource
from napari_aam.model.hands import other_hand, reflected
from napari_aam.model.procrustes import Similarity, align_shapes, fit_similarity, object_size

# The object keeps its median size within these bounds, in pixels. Larger keeps more detail, and is slower.
_SMALLEST_OBJECT, _LARGEST_OBJECT = 16, 128
_MARGIN = 0.1  # In object sizes. A wider one keeps more of the outline, and adds background to explain.
# Landmarks on one line fit either way round, so a mirrored pose must have this many times less error.
_MIRROR_PENALTY = 4


@dataclass(frozen=True, eq=False)
class Alignment:
    """A frame of `size` (rows, columns) in which the mean shape lies at `reference` (landmarks, 2)."""

    reference: Array
    size: tuple[int, int]
    colour: bool

    def __post_init__(self) -> None:
        expect(self.reference, (len(self.reference), 2), np.float64, "The reference shape")
        if not 2 <= min(self.size) <= max(self.size) <= 4 * _LARGEST_OBJECT:
            raise ValueError(f"A frame of {self.size} pixels is not one that training makes.")

    @classmethod
    def learn(cls, images: Sequence[ImageSource], shapes: Array) -> tuple[Self, list[Array]]:
        """The frame for shapes (images, landmarks, 2), NaN where missing, and each image in it."""
        if shapes.ndim != 3 or shapes.shape[::2] != (len(images), 2):
            raise ValueError(f"The shapes are {shapes.shape}, not ({len(images)}, landmarks, 2).")
        usable = np.flatnonzero(np.isfinite(shapes[..., 0]).sum(axis=1) >= 2).tolist()
        if len(usable) < 2:
            raise ValueError("A subspace needs at least 2 labelled images, each with 2 or more landmarks.")
        if np.isnan(shapes[usable]).all(axis=0).any():
            raise ValueError("A landmark is missing from every image, so the images cannot be aligned.")
        _, mean = align_shapes(reflected(shapes[usable], other_hand(shapes[usable])))
        extent = np.clip(
            np.median([object_size(shape) for shape in shapes[usable]]), _SMALLEST_OBJECT, _LARGEST_OBJECT
        )
        reference = (mean - np.min(mean, axis=0)) * extent / object_size(mean) + _MARGIN * extent
        rows, columns = np.ceil(np.max(reference, axis=0) + _MARGIN * extent).astype(int).tolist()
        frame = cls(reference, (rows, columns), open_image(images[usable[0]]).colour)
        return frame, [
            frame.cut(images[i], frame.pose(shapes[i])) for i in with_progress(usable, "Aligning images")
        ]

    def pose(self, shape: Array) -> Similarity:
        """The map from the frame to the image in which the object lies at `shape`."""
        if shape.shape != self.reference.shape:
            raise ValueError(f"The subspace is aligned by {len(self.reference)} landmarks, not {len(shape)}.")
        if np.isfinite(shape).all(axis=1).sum() < 2:
            raise ValueError("At least 2 landmarks are needed to align an image.")
        poses = (fit_similarity(self.reference, shape, mirrored) for mirrored in (False, True))
        return min(
            poses,
            key=lambda pose: np.nansum((pose(self.reference) - shape) ** 2) * _MIRROR_PENALTY**pose.mirrored,
        )

    def cut(self, source: ImageSource, pose: Similarity) -> Array:
        """The image in the frame, as floats in its own units."""
        image = open_image(source)
        planes = image.windows(pose.matrix, np.zeros((1, 2)), self.size, self.colour)[0]
        planes = image.low + planes * (image.high - image.low)
        return np.moveaxis(planes, 0, -1) if self.colour else planes[0]

    def put_back(self, pixels: Array, pose: Similarity, size: tuple[int, int]) -> Array:
        """Warp `pixels` from the frame onto an image of `size` (rows, columns) that is zero elsewhere."""
        corners = pose(np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * self.size)
        low, high = (np.clip(edge, 0, size).astype(int) for edge in (corners.min(0), corners.max(0) + 1))
        matrix, planes = pose.inverse.matrix, np.atleast_3d(pixels)
        placed = np.zeros((*size, planes.shape[2]), np.float32)
        for channel in range(planes.shape[2] if (high > low).all() else 0):
            placed[low[0] : high[0], low[1] : high[1], channel] = scipy.ndimage.affine_transform(
                planes[..., channel].astype(np.float32),
                matrix[:, :2],
                matrix @ (*low, 1),
                high - low,
                order=1,
            )
        return placed.reshape(*size, *pixels.shape[2:])
