"""Compiling the kernels while a person is still finding their images."""

import threading
from functools import cache


@cache
def warm_up() -> None:
    """Start once in a process. Later processes find the kernels on disk."""
    threading.Thread(target=_compile, name="napari-aam kernels", daemon=True).start()


def _compile() -> None:
    from napari_aam.aam.warmup import compile_kernels

    compile_kernels()
