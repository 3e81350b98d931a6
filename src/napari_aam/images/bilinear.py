"""Bilinear interpolation, on which every window and texture rests."""

from typing import Any

from llvmlite import ir
from numba import float32, int32, types, uint32
from numba.core import cgutils
from numba.extending import intrinsic

from napari_aam.core.arrays import Array
from napari_aam.core.compiled import kernel
from napari_aam.core.tiles import LANES

_FLOAT, _PAIR, _LANE, _OFFSET = ir.FloatType(), ir.DoubleType(), ir.IntType(32), ir.IntType(64)


@kernel
def clamp(value: float, most: float) -> float:
    """`value` held within 0..most. NaN becomes 0, so the result is always safe as an index."""
    zero = most - most
    value = value if value > zero else zero
    return value if value < most else most


@kernel
def interpolate(plane: Array, rows: Array, columns: Array, index: Array, values: Array) -> None:
    """Fill `values` with samples of a 2-D `plane`. The other arrays, as long, are overwritten.

    All are contiguous and float32, but for the uint32 `index`.
    """
    height, width = plane.shape
    last_row, last_column = float32((height - 1) * (1 - 2e-7)), float32((width - 1) * (1 - 2e-7))
    for k in range(len(values)):
        row, column = clamp(rows[k], last_row), clamp(columns[k], last_column)
        top, left = int32(row), int32(column)
        rows[k], columns[k] = row - float32(top), column - float32(left)
        index[k] = uint32(top * int32(width) + left)
    whole = len(values) // LANES * LANES
    for k in range(0, whole, LANES):
        _mix_lanes(plane, rows, columns, index, values, k)
    for k in range(whole, len(values)):
        _mix_one(plane, rows, columns, index, values, k)


def _mixer(count: int) -> Any:
    """Make a function for kernels that mixes the four pixels of each of `count` samples, from `first` on.

    numba would fetch and mix one pixel at a time. This fetches two neighbours as one 64-bit number, and
    mixes whole vectors of them, in half the time.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        plane, rows, columns, index, values = (
            context.make_array(kind)(context, builder, array)
            for kind, array in zip(signature.args[:5], arguments, strict=False)
        )

        def pointer(array: Any, at: Any, kind: Any, length: int) -> Any:
            if context.enable_boundscheck:
                cgutils.do_boundscheck(context, builder, builder.add(at, _OFFSET(length - 1)), array.nitems)
            return builder.bitcast(builder.gep(array.data, [at]), kind.as_pointer())

        def lanes(array: Any) -> Any:
            return pointer(array, arguments[5], ir.VectorType(_FLOAT, count), count)

        def mixed(start: Any, end: Any, shares: Any) -> Any:
            step = builder.fmul(builder.load(lanes(shares), align=1), builder.fsub(end, start), flags=fused)
            return builder.fadd(start, step, flags=fused)

        def along_row(down: Any) -> Any:
            pairs = ir.VectorType(_PAIR, count)(ir.Undefined)
            for lane in range(count):
                corner = builder.load(pointer(index, builder.add(arguments[5], _OFFSET(lane)), _LANE, 1))
                pair = pointer(plane, builder.add(builder.zext(corner, _OFFSET), down), _PAIR, 2)
                pairs = builder.insert_element(pairs, builder.load(pair, align=1), _LANE(lane))
            both = builder.bitcast(pairs, ir.VectorType(_FLOAT, 2 * count))
            left, right = (
                builder.shuffle_vector(both, both, ir.VectorType(_LANE, count)([*range(side, 2 * count, 2)]))
                for side in (0, 1)
            )
            return mixed(left, right, columns)

        fused, width = ("contract",), cgutils.unpack_tuple(builder, plane.shape)[1]
        builder.store(mixed(along_row(_OFFSET(0)), along_row(width), rows), lanes(values), align=1)

    def typed(typing: Any, plane: Any, rows: Any, columns: Any, index: Any, values: Any, first: Any) -> Any:
        line = types.float32[::1]
        return types.void(types.float32[:, ::1], line, line, types.uint32[::1], line, types.intp), generate

    return intrinsic(typed)


_mix_lanes, _mix_one = _mixer(LANES), _mixer(1)
