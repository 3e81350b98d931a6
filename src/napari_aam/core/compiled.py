"""The settings that every compiled kernel shares."""

from collections.abc import Callable
from typing import Any

import numba

# Reordering sums lets loops vectorise. NaN and infinity keep their meaning, so clamps still hold.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use, cache it on disk and run it without the GIL."""
    return numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
