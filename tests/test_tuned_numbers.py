"""The manual's table of tuned numbers, and the benchmark that measures them, stay in step with the code."""

import pkgutil
import re
from pathlib import Path

import numpy as np
import pytest

from benchmarks.inputs.tuned_numbers import CHANGES, FINDING_CHANGES


def documented():
    values, module = {}, ""
    for line in (Path(__file__).parents[1] / "docs/tuned-numbers.md").read_text("utf-8").splitlines():
        if heading := re.match(r"\| \*\*(\S+)\.py\*\*", line):
            module = heading[1].replace("/", ".")
        elif row := re.match(r"\| `(\w+)` \| ([^|]+) \|", line):
            values[f"{module}.{row[1]}"] = [
                float(part) for part in row[2].replace("\N{MINUS SIGN}", "-").split(",")
            ]
    return values


def test_the_table_lists_what_the_benchmark_changes():
    assert list(documented()) == [change.name for change in (*CHANGES, *FINDING_CHANGES)]


def test_the_table_gives_the_values_in_the_code():
    for name, value in documented().items():
        assert np.ravel(pkgutil.resolve_name(f"napari_aam.{name}")) == pytest.approx(value, rel=1e-3), name
