"""Shared by the benchmarks of large jobs: many files from few images, and what a command costs."""

import os
import subprocess
import sys
import time
from typing import NamedTuple

COMMAND = [sys.executable, "-c", "from napari_aam.cli import main; main()"]


class Cost(NamedTuple):
    """Seconds on the clock and on the processors, and the peak memory of the largest process."""

    clock: float
    processor: float
    megabytes: float


def cost_of(*arguments):
    """Run `napari-aam` with `arguments`. Needs Linux or macOS."""
    start = time.perf_counter()
    process = subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"napari-aam {arguments[0]} failed.")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes)


def repeated(paths, count, folder):
    """`count` links in a new `folder`, going round and round `paths`."""
    folder.mkdir()
    links = [folder / f"{number}{paths[number % len(paths)].suffix}" for number in range(count)]
    for number, link in enumerate(links):
        link.symlink_to(paths[number % len(paths)].resolve())
    return links
