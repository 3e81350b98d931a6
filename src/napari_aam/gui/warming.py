"""Getting the kernels ready while a person is still finding their images.

The compiler is Python code, and would hold the GIL against the window for most of a minute. So whatever
is not on disk is compiled by another process, and work that needs a kernel waits for that.
"""

import subprocess
import sys
import threading
from functools import cache
from typing import Any

from napari_aam.core.progress import Cancelled, report

# Loading is Python code too. The window gives up the GIL at each of its thousands of calls to Qt and
# OpenGL, and would wait the usual 5 ms to get it back.
_SWITCH_INTERVAL = 0.0001
_COMPILE = "from napari_aam.aam.warmup import compile_kernels; compile_kernels()"

_compiling = threading.Event()


class _NotOnDisk(Exception):
    pass


def is_compiling() -> bool:
    return _compiling.is_set()


@cache
def warm_up() -> None:
    """Start once in a process. Later processes find the kernels on disk."""
    threading.Thread(target=_prepare, name="napari-aam kernels", daemon=True).start()


def _prepare() -> None:
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_INTERVAL)
    _compiling.set()
    try:
        _load_kernels()
    finally:
        _compiling.clear()
        sys.setswitchinterval(usual)


def _load_kernels() -> None:
    from numba.core.compiler_lock import global_compiler_lock
    from numba.core.event import Listener, install_listener

    from napari_aam.aam.warmup import compile_kernels

    loader, on_disk = threading.current_thread(), threading.Event()

    class Refuse(Listener):
        def on_start(self, event: Any) -> None:
            if threading.current_thread() is loader:
                raise _NotOnDisk

        def on_end(self, event: Any) -> None:
            pass

    class Wait(Refuse):
        def on_start(self, event: Any) -> None:
            # The window's own thread never waits, nor one that would keep the compiler from it.
            if threading.current_thread() is threading.main_thread() or global_compiler_lock.is_locked():
                return
            while not on_disk.wait(0.1):
                report("Waiting")
                if not threading.main_thread().is_alive():
                    raise Cancelled

    try:
        with install_listener("numba:compile", Refuse()):
            compile_kernels()
    except _NotOnDisk:
        try:
            with install_listener("numba:compiler_lock", Wait()):
                # It outlives a window that is closed early, so that the next launch has nothing to compile.
                command = [sys.executable, "-P", "-c", _COMPILE]
                subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        finally:
            on_disk.set()
        compile_kernels()
