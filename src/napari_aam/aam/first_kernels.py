"""A program that compiles the kernels of the first proposal on every core, and then the others.

Running the code would compile them one at a time, as each is reached. So `first_kernels.txt` lists them with
their argument types, and `kernel_listing.py` writes it. An outdated list costs only time.
"""

import gc
import os
import pkgutil
from contextlib import suppress
from itertools import groupby
from multiprocessing import get_context
from pathlib import Path

LIST = Path(__file__).with_suffix(".txt")
_MOST_PROCESSES = 4  # More would wait for the slowest kernel, and each takes some 300 MB.


def listed() -> list[str]:
    """A line for each kernel: "module:name (types)"."""
    return LIST.read_text("utf-8").splitlines()


def load_kernel(line: str) -> None:
    """Load the kernel of a line from the cache on disk, or else compile it."""
    from numba.core import types

    name, arguments = line.split(" ", 1)
    pkgutil.resolve_name(name).compile(eval(arguments, dict(vars(types))))


def load_one_kernel() -> None:
    """Load a kernel whose module is quick to import, to see whether the cache is filled."""
    load_kernel(min(listed(), key=lambda line: not line.startswith("napari_aam.images.")))


def _load_kernels(lines: list[str]) -> None:
    gc.disable()  # The compiler makes many objects, and searching them for garbage is slow.
    for line in lines:
        load_kernel(line)
    gc.freeze()
    gc.enable()


def _compile_others() -> None:
    from napari_aam.aam.warmup import compile_kernels

    compile_kernels()


def main() -> None:
    """Print a line when the listed kernels are on disk, and then compile all the others on one core."""
    with get_context("spawn").Pool(min(os.cpu_count() or 1, _MOST_PROCESSES)) as pool:
        # The kernels of one module may call each other, and two processes would both compile those.
        modules = (list(lines) for _, lines in groupby(listed(), lambda line: line.partition(":")[0]))
        for job in [pool.apply_async(_load_kernels, [lines]) for lines in modules]:
            job.wait()
        with suppress(OSError):  # The window may have been closed.
            os.write(1, b"\n")
        pool.apply(_compile_others)


if __name__ == "__main__":
    main()
