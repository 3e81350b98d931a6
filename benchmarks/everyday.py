"""Everyday jobs with default settings, beside an earlier version. It needs Linux, and a display for launches.

Each job runs in a new process, with no thread settings and with compiled bytecode, as after an install. Times
are on the clock, so the machine must be quiet. The photographs are the wings, enlarged to 24 megapixels and
given noise. Errors are in percent of the object's size, on images that the model has not seen.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

import napari_aam as aam
from benchmarks.harness.commands import COMMAND
from benchmarks.harness.sets import Part, read_part
from benchmarks.harness.tables import header, row

JOBS = [sys.executable, "-P", Path(__file__).parent / "interfaces" / "everyday_jobs.py"]
PHOTOGRAPH = (6000, 4000)
UNSEEN = 8  # Photographs on which a retrained model is tested.
RUNS = 3  # Of a job that takes seconds. The median counts.


class Version:
    """Runs jobs with the package in `source`. It has caches of its own, which start empty."""

    def __init__(self, source, scratch):
        self.scratch = scratch
        scratch.mkdir(parents=True, exist_ok=True)
        kept = {
            name: value
            for name, value in os.environ.items()
            if not name.endswith(("_NUM_THREADS", "DONTWRITEBYTECODE")) and not name.startswith("NUMBA_")
        }
        self.environment = kept | {
            "PYTHONPATH": os.pathsep.join([str(source), os.environ.get("PYTHONPATH", "")]),
            "NUMBA_CACHE_DIR": str(scratch / "kernels"),
            "XDG_CACHE_HOME": str(scratch / "cache"),
            "XDG_DATA_HOME": str(scratch / "data"),
        }
        self.run(sys.executable, "-m", "compileall", "-q", source)

    def folder(self, part):
        """A new folder with the images of `part`, and their labels."""
        folder = self.scratch / f"images {time.monotonic_ns()}"
        folder.mkdir(parents=True)
        names = [f"{number:03}{path.suffix}" for number, path in enumerate(part.paths)]
        for name, path in zip(names, part.paths, strict=True):
            # A decoder ignores what follows the image, which makes each copy a file of its own.
            (folder / name).write_bytes(path.read_bytes() + name.encode())
        np.savez(folder / "labels.npz", names=names, shapes=part.shapes)
        return folder

    def run(self, *command, **settings):
        """The figures that a command prints last, or else the time that it takes."""
        start, environment = time.time(), self.environment | settings
        with (self.scratch / "output").open("w+") as output:
            process = subprocess.Popen(
                list(map(str, command)), env=environment, stdout=output, stderr=output, start_new_session=True
            )
            try:
                process.wait()
            finally:
                with suppress(ProcessLookupError):  # A first launch leaves its compilers running.
                    os.killpg(process.pid, signal.SIGKILL)
            ended = time.time()
            output.seek(0)
            lines = output.read().splitlines()
        if process.returncode:
            raise RuntimeError("\n".join(lines))
        figures = next((json.loads(line) for line in reversed(lines) if line.startswith('{"')), {})
        return {"seconds": figures.get("ended", ended) - start} | figures

    def job(self, name, part, *arguments, **settings):
        folder = self.folder(part)
        try:
            return self.run(*JOBS, name, folder, *arguments, **settings)
        finally:
            shutil.rmtree(folder)

    def median(self, *command):
        """Of several runs, after one that fills the caches."""
        runs = [self.run(*command) for _ in range(RUNS + 1)][1:]
        return {"seconds": np.median([run["seconds"] for run in runs])}


class Row(NamedTuple):
    """`measure` is a function of the version. Unless the row is `compared`, the baseline is spared it."""

    title: str
    measure: Callable
    compared: bool = True


class Rows:
    """Each public method yields the `Row`s of one job."""

    def __init__(self, data, scratch):
        self._data, self._scratch = data, scratch
        self._wings = read_part(data / "wings", "train")
        self._labelled = cache(self._label_ten)

    def first_launch(self):
        def first(version):
            folder = version.folder(self._wings.take(20))
            version.run(*JOBS, "prepare", folder, 10)
            shutil.rmtree(version.scratch / "kernels", ignore_errors=True)
            return version.run(*JOBS, "launch", folder, "proposal")

        yield Row("First launch, to a proposal", first)

    def launch(self):
        def until(what):
            return lambda version: version.median(*JOBS, "launch", self._labelled(version), what)

        yield Row("napari alone, to an image", until("bare"), compared=False)
        yield Row("Second launch, to an image", until("image"))

    def retrain20(self):
        yield Row("Retraining at 20 photographs", lambda version: self._retrain(version, 20))

    def retrain300(self):
        yield Row("Retraining at 300 photographs", lambda version: self._retrain(version, 300))

    def session(self):
        part = self._photographs(range(15))
        yield Row("Labelling 15 photographs", lambda version: version.job("label", part))

    def threads(self):
        chests = read_part(self._data / "chests", "train")
        unseen, one = len(chests.paths) - 20, {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        ways = {"": {}, ", one BLAS thread": one, ", one core": one | {"EVERYDAY_CORES": "1"}}
        for times, way in [*((1, way) for way in ways), (4, ""), (4, ", one core")]:
            rows = [*range(20), *list(range(20, 20 + unseen)) * times]
            part = Part([chests.paths[row] for row in rows], chests.shapes[rows])
            yield Row(
                f"Fit all, {times * unseen} images of 166 landmarks{way}",
                lambda version, part=part, way=way: version.job("fit_all", part, 20, **ways[way]),
                compared=times == 1 and not way,
            )

    def enter(self):
        part = self._photographs(range(39))
        yield Row(
            "Enter at 15 photographs, then Fit all on 24",
            lambda version: version.job("fit_all", part, 15, "yes"),
        )

    def command(self):
        def fit(version):
            folder = self._labelled(version)
            output = ("-o", version.scratch / "fit.csv", "--overwrite")
            return version.median(*COMMAND, "fit", folder / "model.aam", folder / "000.jpg", *output)

        yield Row("`napari-aam fit` of one image", fit)

    def subspace(self):
        part = self._enlarged(read_part(self._data / "portraits", "train").take(40), (1000, 1000), "portrait")
        yield Row(
            "FR-PCA's training, 40 colour megapixel images",
            lambda version: version.job("train_subspace", part),
        )

    def _retrain(self, version, count):
        seen = len(self._wings.paths) - UNSEEN
        rows = [*np.arange(count) % seen, *range(seen, seen + UNSEEN)]
        return version.job("retrain", self._photographs(rows), count)

    def _label_ten(self, version):
        folder = version.folder(self._wings.take(20))
        version.run(*JOBS, "prepare", folder, 10, "model.aam")
        return folder

    def _photographs(self, rows):
        wings = self._wings
        return self._enlarged(
            Part([wings.paths[row] for row in rows], wings.shapes[list(rows)]), PHOTOGRAPH, "wing"
        )

    def _enlarged(self, part, size, prefix):
        noise = np.random.default_rng(0).integers(0, 6, (*size[::-1], 3), np.uint8)

        def enlarge(path):
            target = self._scratch / f"{prefix} {path.name}"
            with Image.open(path) as image:
                if not target.exists():
                    pixels = np.asarray(image.convert("RGB").resize(size, Image.Resampling.BILINEAR))
                    Image.fromarray(np.minimum(pixels, 250) + noise).save(target, quality=90)
                return target, np.divide(size, image.size)[::-1]

        with ThreadPoolExecutor(2) as pool:
            made = dict(zip(distinct := set(part.paths), pool.map(enlarge, distinct), strict=True))
        paths, zooms = zip(*map(made.get, part.paths), strict=True)
        return Part(list(paths), (part.shapes + 0.5) * np.array(zooms)[:, None] - 0.5)


ROWS = [name for name in vars(Rows) if not name.startswith("_")]


def arguments(parser):
    parser.add_argument("data", type=Path, help="the folder of sets")
    parser.add_argument("--baseline", type=Path, help="the src folder of the earlier version")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument(
        "--keep", type=Path, help="a folder for the photographs and kernels, to use them again"
    )


def main(options):
    scratch = options.keep or options.scratch
    sources = {"baseline": options.baseline, "now": Path(aam.__file__).parents[1]}
    versions = {name: Version(source.resolve(), scratch / name) for name, source in sources.items() if source}
    rows = Rows(options.data, scratch)

    def print_rows(name):
        for title, measure, compared in getattr(rows, name)():
            if compared and options.baseline:
                before, now = map(measure, versions.values())
                row(title, describe(before), describe(now), f"{before['seconds'] / now['seconds']:.1f}x")
            else:
                row(title, "", describe(measure(versions["now"])), "")

    header("job", "baseline", "now", "gain")
    if "first_launch" in options.rows:  # It comes first, since the other jobs can use what it compiles.
        print_rows("first_launch")
    if others := [name for name in options.rows if name != "first_launch"]:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda version: version.run(*JOBS, "compile_all", scratch), versions.values()))
    for name in others:
        print_rows(name)


def describe(figures):
    forms = {"seconds": "{:.2f} s", "megabytes": "{:.0f} MB", "error": "error {:.2f}"}
    return ", ".join(form.format(figures[name]) for name, form in forms.items() if name in figures)
