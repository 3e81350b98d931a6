"""FR-PCA on an object that a shape has aligned: what covers it, and the image without that."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from napari_aam.core.arrays import Array
from napari_aam.core.progress import report, watching
from napari_aam.images.pyramid import LUMINANCE, Pyramid
from napari_aam.model.mesh import MeshWarp, cover, triangulate
from napari_aam.model.picture import mesh_vertices, paste, picture_texture, with_border
from napari_aam.model.procrustes import Similarity, fit_similarity
from napari_aam.robust.methods import FastRobustPCA
from napari_aam.robust.result import in_type_of

SIZE = 56  # Of the object in the cleaner's frame, in pixels.
_FEWEST_SAMPLES = 60


@dataclass(frozen=True, eq=False)
class Occlusion:
    """Which cells of a small grid are `covered`. `pose` maps the grid to an image of `size` pixels."""

    covered: Array
    pose: Similarity
    size: tuple[int, int]

    def covers(self, points: Array) -> Array:
        """Whether each of `points` (..., 2), in the image, is hidden."""
        places = np.moveaxis(self.pose.inverse(points), -1, 0)
        return ndimage.map_coordinates(self.covered.astype(np.float32), places, order=1) > 0.5

    def mask(self) -> Array:
        """The hidden pixels of the image, (rows, columns)."""
        return self.to_image(self.covered) > 0.5

    def to_image(self, plane: Array) -> Array:
        """A `plane` on the grid as an image, which is zero beyond it."""
        whole, matrix = np.zeros(self.size, np.float32), self.pose.inverse.matrix
        if self.covered.any():
            corners = self.pose(np.argwhere(self.covered))
            reach = self.pose.scale + 1
            low, high = np.clip([corners.min(0) - reach, corners.max(0) + reach], 0, self.size).astype(int)
            whole[low[0] : high[0], low[1] : high[1]] = ndimage.affine_transform(
                plane.astype(np.float32), matrix[:, :2], matrix @ (*low, 1), high - low, order=1
            )
        return whole


@dataclass(frozen=True, eq=False)
class Cleaner:
    """A robust subspace of the textures under `warp`, laid out as pictures from `corner` of its frame."""

    warp: MeshWarp
    corner: Array
    pca: FastRobustPCA

    @classmethod
    def train(cls, pixels: Array, shapes: Array, order: Array | None) -> Self:
        """From aligned thumbnails, each also seen a little out of place and differently lit."""
        report("Learning to find occlusions")
        vertices, rng = with_border(shapes.mean(axis=0)), np.random.default_rng(0)
        warp = MeshWarp(vertices, triangulate(vertices), pixels.shape[3])
        pictures = []
        for number in range(max(len(pixels), _FEWEST_SAMPLES)):
            shape = shapes[number % len(pixels)] + rng.normal(0, 0.01 * SIZE, 2)
            flip = order is not None and bool(rng.integers(2))
            image = Pyramid(pixels[number % len(pixels)])
            texture = picture_texture(warp, image, shape[order] if flip else shape, flip)
            pictures.append(paste(warp, texture * rng.normal(1, 0.05) + rng.normal(0, 0.03))[0])
        region, corner = paste(warp, np.ones_like(texture))
        with watching(None):
            return cls(
                warp,
                corner,
                FastRobustPCA.train(
                    pictures,
                    "paper-faces",
                    region=region[..., 0] > 0,
                    regrow=True,
                    sub_subspaces=110,
                    points_per_mode=30,
                ),
            )

    def clean(self, image: Pyramid, shape: Array, mirrored: bool) -> tuple[Occlusion, Pyramid]:
        """What covers the object at `shape`, and the image with the reconstruction in its place."""
        result = self.pca.reconstruct(paste(self.warp, picture_texture(self.warp, image, shape, mirrored))[0])
        pose = fit_similarity(self.warp.reference[: len(shape)], shape, mirrored)
        vertices = pose.inverse(mesh_vertices(self.warp, shape, mirrored))
        low, high = np.clip([vertices.min(0) - 1, vertices.max(0) + 2], -4 * SIZE, 8 * SIZE).astype(int)
        places, owners, weights = cover(vertices, self.warp.triangles, low, high)
        corners = (self.warp.reference - self.corner)[self.warp.triangles[owners]]
        sources = np.einsum("kp,pka->pa", weights, corners).round().astype(int)
        sources = sources.clip(0, np.subtract(result.mask.shape, 1))
        covered = np.zeros(high - low, bool)
        filling = np.zeros((*covered.shape, self.warp.channels), np.float32)
        covered[*(places - low).T] = result.mask[*sources.T]
        filling[*(places - low).T] = np.atleast_3d(result.image)[*sources.T]
        occlusion = Occlusion(covered, pose._replace(shift=complex(*pose(low))), image.shape)
        mask, pixels = occlusion.mask(), image.pixels.copy()
        values = np.stack([occlusion.to_image(plane)[mask] for plane in np.moveaxis(filling, 2, 0)], axis=1)
        if values.shape[1] == 3 and not image.colour:
            values = values @ LUMINANCE[:, None]
        pixels[mask, : 3 if image.colour else 1] = in_type_of(
            image.low + values * (image.high - image.low), pixels
        )
        return occlusion, Pyramid(pixels)
