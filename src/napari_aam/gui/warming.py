"""Loading the compiled kernels in the background, while the user is still choosing images.

numba's compiler is Python code, and would compete with the window for the GIL for half a minute. So
kernels that are not in the cache on disk are compiled by other processes, and threads that need one wait
for that. Both rest on numba's event API, https://numba.readthedocs.io/en/stable/developer/event_api.html.
"""

import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from numba.core.event import Event, Listener, install_listener

from napari_aam.aam import first_kernels
from napari_aam.core.progress import Cancelled, report
from napari_aam.gui.threads import INLINE_SECONDS, main_thread_dispatcher

_COMPILER = ("-m", "napari_aam.aam.first_kernels")
_QUIET_SECONDS, _MOST_SECONDS_TO_SETTLE = 0.5, 5

_compiling = threading.Event()
_started_early: list[subprocess.Popen[bytes]] = []


def is_compiling() -> bool:
    """Whether kernels are still being compiled or loaded."""
    return _compiling.is_set()


def compile_early() -> None:
    """If the cache is empty, start the compiler now, so that it works while napari starts."""
    try:
        with install_listener("numba:compile", _CompileGuard()):
            first_kernels.load_one_kernel()
    except _NotCached:
        _started_early.append(_start_compiler())


@cache
def warm_up() -> None:
    """Start loading the kernels, once in a process. Call it on the main thread."""
    wait_for_window = main_thread_dispatcher().wait_until_idle

    def load() -> None:
        try:
            _load_kernels(wait_for_window)
        except (Cancelled, RuntimeError):  # The second is Python's refusal of new threads at its exit.
            if threading.main_thread().is_alive():
                raise
        finally:
            _compiling.clear()

    _compiling.set()
    # Python ends a daemon thread wherever it stands, and inside compiled code that aborts the process.
    threading.Thread(target=load, name="napari-aam kernels").start()


def _cancel_at_exit() -> None:
    """Raise `Cancelled` if the program has ended, and Python is only waiting for its other threads."""
    if not threading.main_thread().is_alive():
        raise Cancelled


class _NotCached(Exception):
    pass


class _CompileGuard(Listener):
    """Raises `_NotCached` when the thread that made it is about to compile. Other threads go on."""

    def __init__(self) -> None:
        self._thread = threading.current_thread()

    def on_start(self, event: Event) -> None:
        if threading.current_thread() is self._thread:
            raise _NotCached

    def on_end(self, event: Event) -> None:
        pass


class _LoadGate(Listener):
    """Makes a thread wait before it loads a kernel, until the gate is `open` and the window is idle.

    The main thread never waits. Nor does a thread that is already inside numba, since it would block
    the main thread's own use of numba. The thread that made the gate passes when it is shut.
    """

    def __init__(self, wait_for_window: Callable[[], None]) -> None:
        self.open = threading.Event()
        self.open.set()
        self._wait_for_window = wait_for_window
        self._depths: Counter[int] = Counter()
        self._keeper, self._turn = threading.current_thread(), 0

    def let_through(self) -> None:
        """Let those go on that are waiting now. A kernel that is loaded never brings a thread here again."""
        self._turn += 1

    def on_start(self, event: Event) -> None:
        if (
            not self._depths[threading.get_ident()]
            and threading.current_thread() is not threading.main_thread()
        ):
            turn, keeping = self._turn, threading.current_thread() is self._keeper
            if keeping:
                _cancel_at_exit()
            while not (keeping or self.open.wait(0.05) or self._turn != turn):
                report("Waiting")
                _cancel_at_exit()
            if self.open.is_set() or not keeping:  # Otherwise a proposal is waiting for these kernels.
                self._wait_for_window()
        self._depths[threading.get_ident()] += 1

    def on_end(self, event: Event) -> None:
        # A thread may have entered numba before the gate was installed.
        self._depths[threading.get_ident()] = max(self._depths[threading.get_ident()] - 1, 0)


def _load_kernels(wait_for_window: Callable[[], None]) -> None:
    gate = _LoadGate(wait_for_window)
    with install_listener("numba:compiler_lock", gate):
        try:
            if _started_early:
                raise _NotCached
            with install_listener("numba:compile", _CompileGuard()):
                first_kernels.load_one_kernel()
                _wait_until_settled(wait_for_window)
                _run_every_kernel()
        except _NotCached:
            gate.open.clear()
            try:
                _compile_elsewhere(gate)
            finally:
                gate.open.set()
            _run_every_kernel()


def _wait_until_settled(wait_for_window: Callable[[], None]) -> None:
    """Let the window open its first image, which is many times slower beside a thread that imports."""
    start = busy_at = time.monotonic()
    while (asked := time.monotonic()) - busy_at < _QUIET_SECONDS and asked - start < _MOST_SECONDS_TO_SETTLE:
        _cancel_at_exit()
        wait_for_window()
        if time.monotonic() - asked > INLINE_SECONDS:
            busy_at = time.monotonic()
        time.sleep(INLINE_SECONDS)


def _run_every_kernel() -> None:
    from napari_aam.aam.warmup import compile_kernels

    compile_kernels()


def _start_compiler() -> subprocess.Popen[bytes]:
    # It outlives a window that is closed early, so that the next launch has nothing to compile.
    command = [sys.executable, "-P", *_COMPILER]
    return subprocess.Popen(command, bufsize=0, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def _compile_elsewhere(gate: _LoadGate) -> None:
    """Wait for the compiler. Training and proposals go on as soon as it has done their kernels."""
    compiler = _started_early.pop() if _started_early else _start_compiler()
    assert compiler.stdout
    _wait_for(compiler.stdout.readline)
    with install_listener("numba:compile", _CompileGuard()):
        for line in first_kernels.listed():
            with suppress(_NotCached, AttributeError):  # The list may be outdated.
                first_kernels.load_kernel(line)
    gate.let_through()
    _wait_for(compiler.communicate)


def _wait_for(call: Callable[[], object]) -> None:
    """Make a call that blocks on the compiler, without keeping a program alive that has ended."""
    waiting = threading.Thread(target=call, daemon=True)
    waiting.start()
    while waiting.is_alive():
        _cancel_at_exit()
        waiting.join(0.05)
