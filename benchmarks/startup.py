"""The processor time of `napari-aam --help`, against importing NumPy.

python benchmarks/startup.py
"""

import os
import shutil
import subprocess
import sys
from resource import RUSAGE_CHILDREN, getrusage
from statistics import median

RUNS = 15


def seconds(command):
    before = sum(getrusage(RUSAGE_CHILDREN)[:2])
    # One thread, or NumPy's time would include starting a pool of them.
    subprocess.run(command, check=True, capture_output=True, env={**os.environ, "OPENBLAS_NUM_THREADS": "1"})
    return sum(getrusage(RUSAGE_CHILDREN)[:2]) - before


if __name__ == "__main__":
    commands = [shutil.which("napari-aam"), "--help"], [sys.executable, "-c", "import numpy"]
    ours, numpy = map(
        median, zip(*([seconds(command) for command in commands] for _ in range(RUNS)), strict=True)
    )
    print(f"--help {1000 * ours:.0f} ms, import numpy {1000 * numpy:.0f} ms, ratio {ours / numpy:.2f}")
