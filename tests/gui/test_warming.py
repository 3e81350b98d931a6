import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module, reload

import pytest

from napari_aam.core.progress import Cancelled, watching
from napari_aam.gui import warming

TOY = """
import numba

@numba.njit(cache=True)
def double(number):
    return 2 * number
"""


def stop(*_):
    raise Cancelled


def test_an_early_compiler_starts_only_for_an_empty_cache_and_is_the_one_waited_for(
    tmp_path, monkeypatch, qtbot
):
    qtbot.waitUntil(lambda: not warming.is_compiling(), timeout=300_000)
    (tmp_path / "early_kernel.py").write_text(TOY)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(warming, "_run_every_kernel", lambda: None)
    monkeypatch.setattr(warming.first_kernels, "listed", lambda: ["early_kernel:double (int64,)"])
    monkeypatch.setattr(warming, "_COMPILER", ("-c", "import early_kernel; print(early_kernel.double(1))"))
    warming.compile_early()
    [compiler] = warming._started_early
    warming._load_kernels(lambda: None)
    assert compiler.returncode == 0
    assert import_module("early_kernel").double.stats.cache_hits
    warming.compile_early()
    assert not warming._started_early


def test_another_process_compiles_once_while_work_waits(tmp_path, monkeypatch, qtbot):
    qtbot.waitUntil(lambda: not warming.is_compiling(), timeout=300_000)  # For a panel of an earlier test.
    (tmp_path / "toy_kernel.py").write_text(TOY)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    toy, run, jobs = import_module("toy_kernel"), subprocess.Popen, []
    monkeypatch.setattr("napari_aam.aam.warmup.compile_kernels", lambda: toy.double(1))
    monkeypatch.setattr(warming.first_kernels, "listed", lambda: ["toy_kernel:double (int64,)"])
    # Like the real compiler, it has more to do after its line: it goes on until the waiting job has ended.
    ended = tmp_path / "ended"
    lines = ["import os, time, toy_kernel", "toy_kernel.double(1)", "print(flush=True)"]
    lines.append(f"while not os.path.exists({str(ended)!r}): time.sleep(0.01)")
    monkeypatch.setattr(warming, "_COMPILER", ("-c", "\n".join(lines)))

    def cancelled():
        with watching(stop):
            toy.double(2)

    def compile_elsewhere(*arguments, **options):
        jobs.append(workers.submit(toy.double, 4))
        jobs[0].add_done_callback(lambda _: ended.touch())
        with pytest.raises(Cancelled):
            workers.submit(cancelled).result()
        assert not toy.double.signatures
        return run(*arguments, **options)

    monkeypatch.setattr(subprocess, "Popen", compile_elsewhere)
    with ThreadPoolExecutor(2) as workers:
        warming._load_kernels(lambda: None)
    assert jobs[0].result() == 8
    assert toy.double.stats.cache_hits

    reload(toy)
    warming._load_kernels(lambda: None)
    assert len(jobs) == 1
    assert not toy.double.stats.cache_misses


# The program ends once the loader has begun an endless job, and prints whether that was stopped in time.
ENDS_EARLY = """
import atexit, importlib, sys, threading
from qtpy.QtCore import QCoreApplication
from napari_aam.gui import warming
import toy_kernel

def load_for_ever():
    while True:
        importlib.reload(toy_kernel).double(1)
        begun.set()

def start_compiler(start=warming._start_compiler):
    begun.set()
    return start()

application, begun = QCoreApplication([]), threading.Event()
if sys.argv[1] == "loading":
    toy_kernel.double(1)
warming.first_kernels.listed = lambda: ["toy_kernel:double (int64,)"]
warming._run_every_kernel, warming._start_compiler = load_for_ever, start_compiler
warming._COMPILER = ("-c", "import sys; sys.stdin.read()")
warming._QUIET_SECONDS = 0
warming.warm_up()
atexit.register(lambda: print(warming.is_compiling()))
begun.wait()
"""


@pytest.mark.parametrize("job", ["loading", "compiling"])
def test_the_loader_stops_before_a_program_ends_and_does_not_wait_for_the_compiler(tmp_path, job):
    (tmp_path / "toy_kernel.py").write_text(TOY)
    read_end, write_end = os.pipe()  # The compiler goes on until this is closed.
    with os.fdopen(read_end) as given, os.fdopen(write_end, "w"):
        command = [sys.executable, "-c", ENDS_EARLY, job]
        ended = subprocess.run(
            command, cwd=tmp_path, stdin=given, capture_output=True, text=True, timeout=120
        )
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "False\n", "")
