"""One stage of cascaded regression: a linear map from the landmarks' patches to a better shape."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_aam.core.arrays import Array, expect
from napari_aam.core.compiled import kernel
from napari_aam.core.tiles import LANES, ROWS, column_at, multiply_add, put_tile, row_at, zero_tile
from napari_aam.model.packed_basis import PackedBasis, project_packed

SIDE = 5  # Cells across a patch.
PATCH = SIDE * SIDE * 8


@dataclass(frozen=True, eq=False)
class CascadeStage:
    """One step, at which the object is `size` cells across.

    `code` (PATCH, k) shortens each patch. The new shape, in the frame of the mean, is the old one
    plus `basis`' (`matrix` f + `offset`), where f holds the codes and then the old shape.
    """

    size: float
    code: Array
    matrix: Array
    offset: Array
    basis: Array

    def __post_init__(self) -> None:
        landmarks, length = self.basis.shape[1] // 2, self.code.shape[1]
        expect(self.code, (PATCH, length), np.float32, "The patches' code")
        expect(self.matrix, (len(self.offset), landmarks * (length + 2)), np.float32, "The cascade's matrix")
        expect(self.basis, (len(self.offset), 2 * landmarks), np.float64, "The cascade's basis")
        if not 4 <= self.size <= 1000:
            raise ValueError("The cascade's scale is out of range.")

    def step(self, patches: Array, points: Array) -> Array:
        """The better shape, from `patches` (landmarks, ...) around `points` (landmarks, 2) in the frame."""
        return _step(patches.reshape(-1, PATCH), points, self.code.shape[1], *self._packed)

    @cached_property
    def _packed(self) -> tuple[Array, ...]:
        """The stage as `_step` reads it. With the `matrix` in 16 bits, all the stages stay in the cache."""
        code = np.pad(self.code, [(0, 0), (0, -self.code.shape[1] % (2 * LANES))])
        of_codes, of_shape = np.split(self.matrix, [-self.basis.shape[1]], axis=1)
        return code, *PackedBasis.of(of_codes), np.ascontiguousarray(of_shape), self.offset, self.basis


@kernel
def _step(
    patches: Array,
    points: Array,
    length: int,
    code: Array,
    values: Array,
    scales: Array,
    of_shape: Array,
    offset: Array,
    basis: Array,
) -> Array:
    codes = _product(patches, code)[:, :length].copy().reshape(1, -1)
    weights, moved = project_packed(values, scales, codes)[0], points.copy()
    before, after = points.reshape(-1), moved.reshape(-1)
    for mode in range(len(basis)):
        weight = weights[mode] + offset[mode]
        for k in range(len(before)):
            weight += of_shape[mode, k] * before[k]
        for k in range(len(after)):
            after[k] += weight * basis[mode, k]
    return moved


@kernel
def _product(left: Array, right: Array) -> Array:
    """`left` @ `right`, whose width is a multiple of 2 * LANES. At this size BLAS takes twice as long."""
    product = np.empty((len(left), right.shape[1]), np.float32)
    for row in range(0, len(left), ROWS):
        for column in range(0, right.shape[1], 2 * LANES):
            first = second = zero_tile()
            for k in range(len(right)):
                factors = column_at(left, row, k)
                first = multiply_add(factors, row_at(right, k, column), first)
                second = multiply_add(factors, row_at(right, k, column + LANES), second)
            put_tile(product, row, column, first)
            put_tile(product, row, column + LANES, second)
    return product
