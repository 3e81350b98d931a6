"""Names for the kinds of array that cross layers."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]


def expect(array: Array, shape: tuple[int, ...], dtype: type, name: str) -> None:
    """Guard a compiled kernel, which checks no bounds, against a stored array of the wrong kind."""
    if array.shape != shape or array.dtype != dtype:
        raise ValueError(f"{name} is {array.dtype} {array.shape}, not {dtype.__name__} {shape}.")
