"""A fit ends its process in a quick way, which must lose neither its output nor its status."""

import subprocess
import sys

import pytest

PROGRAM = """
import atexit, sys
from napari_aam.cli.process import own_process
with own_process(["fit"]):
    import numpy as np
    np.testing.assert_equal(1, 1)
    atexit.register(print, "tidied")
    print("done")
    {}
"""


@pytest.mark.parametrize(
    ("ending", "status"), [("pass", 0), ("sys.exit(0)", 0), ("sys.exit(3)", 3), ("1 / 0", 1)]
)
def test_the_output_and_the_status_are_kept(ending, status):
    ended = subprocess.run([sys.executable, "-c", PROGRAM.format(ending)], capture_output=True, text=True)
    assert (ended.stdout.split(), ended.returncode) == (["done", "tidied"], status)
