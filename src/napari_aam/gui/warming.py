"""Compiling the kernels while a person is still finding their images."""

import sys
import threading
from functools import cache

# The compiler is Python code. The window gives up the GIL at each of its thousands of calls to Qt and
# OpenGL, and would wait the usual 5 ms to get it back.
_SWITCH_INTERVAL = 0.0001


_compiling = threading.Event()


def is_compiling() -> bool:
    return _compiling.is_set()


@cache
def warm_up() -> None:
    """Start once in a process. Later processes find the kernels on disk."""
    threading.Thread(target=_compile, name="napari-aam kernels", daemon=True).start()


def _compile() -> None:
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_INTERVAL)
    _compiling.set()
    try:
        from napari_aam.aam.warmup import compile_kernels

        compile_kernels()
    finally:
        _compiling.clear()
        sys.setswitchinterval(usual)
