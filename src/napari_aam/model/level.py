"""An Active Appearance Model at one resolution."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from napari_aam.core.arrays import Array, expect
from napari_aam.images.pyramid import Pyramid
from napari_aam.model.features import CHANNELS, feature_windows
from napari_aam.model.mesh import MeshWarp
from napari_aam.model.packed_basis import PackedBasis
from napari_aam.model.patches import PatchWarp
from napari_aam.model.pca import Subspace
from napari_aam.model.procrustes import Similarity, fit_similarity
from napari_aam.model.shape import POSE, ShapeModel

Warp: TypeAlias = MeshWarp | PatchWarp

# Shapes are clipped to this many times the reference's extent, or a wild one could ask for any memory.
_LARGEST_EXTENT = 4
# A cost may be estimated from one sample in this many, which shares no factor with any number of channels.
COST_STRIDE = 7
# It is, if the basis has too many numbers for the processor's cache, and each mode keeps enough samples.
_CACHED_VALUES, _LEAST_SAMPLES_PER_MODE = 1 << 19, 16


@dataclass(frozen=True, eq=False)
class FeatureWindows:
    """The features of some images, each resampled into the model's frame by its pose.

    `values` is (images, windows, rows, columns, channels) and `corners` (images, windows, 2).
    Fitting happens here, so its cost does not depend on an image's size or the object's angle.
    """

    values: Array
    corners: Array

    @classmethod
    def read(
        cls,
        warp: Warp,
        features: str,
        images: Sequence[Pyramid],
        poses: Sequence[Similarity],
        shapes: Array,
        moving: bool = True,
    ) -> "FeatureWindows":
        """Enough of each image to sample at `shapes` (in the frame) or, if `moving`, near them."""
        extents = [warp.windows(shape, moving) for shape in shapes]
        values = [
            feature_windows(image, features, pose.matrix, *extent)
            for image, pose, extent in zip(images, poses, extents, strict=True)
        ]
        corners = np.array([corners for corners, _ in extents])
        return cls(values[0][None] if len(values) == 1 else np.array(values), corners)

    @cached_property
    def gradients(self) -> tuple["FeatureWindows", "FeatureWindows"]:
        down, across = np.gradient(self.values, axis=(2, 3))
        return FeatureWindows(down, self.corners), FeatureWindows(across, self.corners)

    def sample(self, warp: Warp, items: Array, shapes: Array) -> Array:
        """I(W(x; p)) as (count, N), for the images numbered `items` at `shapes` (count, landmarks, 2)."""
        return warp.sample(self.values, self.corners, items, shapes)


def texture_of(warp: Warp, features: str, image: Pyramid, shape: Array, mirrored: bool = False) -> Array:
    """The shape-free texture (N,) of the object at `shape` (landmarks, 2), in the image's pixels."""
    pose = fit_similarity(warp.reference, shape, mirrored)
    extent = _LARGEST_EXTENT * abs(warp.reference).max()
    local = pose.inverse(shape).clip(-extent, extent)[None]
    windows = FeatureWindows.read(warp, features, [image], [pose], local, moving=False)
    return windows.sample(warp, np.zeros(1, np.int64), local)[0]


@dataclass(frozen=True, eq=False)
class Level:
    """A shape model in frame units, a warp over its mean, and the appearance of `features` under that.

    `noise` is the variance by which the shape prior is weighed against the image; 0 is the paper's cost.
    """

    shape: ShapeModel
    warp: Warp
    features: str
    appearance: Subspace
    noise: float = 0.0

    def __post_init__(self) -> None:
        expect(self.warp.reference, self.shape.mean.shape, np.float64, "The reference shape")
        if self.warp.channels != CHANNELS[self.features]:
            raise ValueError(f"{self.features} features do not have {self.warp.channels} channels.")
        length = len(self.warp.places) * self.warp.channels
        expect(self.appearance.mean, (length,), np.float32, "The mean texture")

    @cached_property
    def prior(self) -> Array:
        """The weight (n,) of each squared shape parameter in the cost."""
        return np.concatenate([np.zeros(POSE), self.noise / self.shape.variances])

    @cached_property
    def shape_basis(self) -> Array:
        """S' (n, 2u) in the kernels' precision."""
        return self.shape.basis.astype(np.float32)

    @cached_property
    def modes(self) -> PackedBasis:
        """The appearance basis A, as the fitters read it."""
        return PackedBasis.of(self.appearance.basis)

    @cached_property
    def sparse_modes(self) -> PackedBasis | None:
        """An orthonormal basis of A at one sample in COST_STRIDE, or None where A itself serves better."""
        basis = self.appearance.basis[:, ::COST_STRIDE]
        if basis.size * COST_STRIDE < _CACHED_VALUES or basis.shape[1] < _LEAST_SAMPLES_PER_MODE * len(basis):
            return None
        return PackedBasis.of(np.linalg.qr(basis.T)[0].T).coarsened()

    @cached_property
    def cross_terms(self) -> tuple[Array, PackedBasis]:
        """T_i = A'J_i for the mean, (m * n,), and for each mode. Then A'J = T_0 + sum of c_i T_i."""
        grid, modes = self.warp.grid, self.appearance.basis
        blocks = [self.appearance.mean[None], *np.split(modes, range(4, len(modes), 4))]
        terms = [grid.cross(grid.gradients(block), self.modes) @ self.shape_basis.T for block in blocks]
        table = np.concatenate(terms).reshape(1 + len(modes), -1)
        return table[0].copy(), PackedBasis.of(table[1:])

    @cached_property
    def projected_jacobian(self) -> tuple[PackedBasis, Array]:
        """(P J_0)' as (n, N), and its Hessian (n, n): equation 9."""
        grid, modes = self.warp.grid, self.appearance.basis
        jacobian = grid.jacobian(grid.gradients(self.appearance.mean[None])[0], self.shape_basis)
        jacobian -= (jacobian @ modes.T) @ modes
        return PackedBasis.of(jacobian), jacobian @ jacobian.T
