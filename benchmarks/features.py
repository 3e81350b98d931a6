"""Every feature through Python, the command line and the panels, at a usual size and at ten times that.

FOLDER holds train/ and test/, with over 100 labelled images between them. The panels need a display, or
xvfb-run. A usual job has 10 images of 400 by 400 pixels and a tenth of the set's landmarks. The other columns
have ten times as much of one thing. Quick work is done three times, and the median is given.

fit, robust_fit, correct and view are of one image. reconstruct trains FR-PCA and then explains one image,
evaluate cross-validates over two folds, and accept lasts until the next image has its proposal.
find searches one image with 2 objects, or 20 for ten times the images. trace follows the edges round one
object, and outline fits a model with a closed curve. measure, masks and geomorph write all the images' files.
In a panel, fit, fit_many, reconstruct, track and open include napari's making the layers for the result.
"""

import time
from pathlib import Path
from statistics import median

from benchmarks.harness import tables
from benchmarks.harness.timing import processor_time, timed
from benchmarks.inputs.workloads import SIZES, Workload
from benchmarks.interfaces.scripted import CommandLine, Python
from napari_aam.aam.warmup import compile_kernels

FEATURES = [name for name in vars(Python) if not name.startswith("_")]
WAYS = ("python", "command", "panel")
QUICK = 0.4


def seconds(prepare, job, clock):
    began, times = clock(), []
    while not times or (len(times) < 3 and clock() - began < QUICK * len(times)):
        times.append(timed(prepare(job), clock=clock)[1])
    return median(times)


def main(options):
    compile_kernels()
    jobs = {size: Workload(options.folder, options.scratch / size, size) for size in options.sizes}
    ways = {"python": Python(), "command": CommandLine()}
    if "panel" in options.ways:
        from benchmarks.interfaces.panels import Panels

        ways["panel"] = Panels()
    clock = processor_time if options.processor else time.perf_counter
    tables.header("ms", "through", *[size if size == "usual" else f"10x {size}" for size in jobs])
    for feature in options.features:
        for way in options.ways:
            if prepare := getattr(ways[way], feature, None):
                if way != "command":  # The first use imports code, and compiles napari's shaders.
                    prepare(next(iter(jobs.values())))()
                times = {size: seconds(prepare, job, clock) for size, job in jobs.items()}
                tables.row(feature, way, *[cell(times, size) for size in jobs])
    if "panel" in ways:
        ways["panel"].close()


def cell(times, size):
    growth = f" ({times[size] / times['usual']:.1f}x)" if size != "usual" and "usual" in times else ""
    return f"{1000 * times[size]:,.{int(times[size] < 0.01)}f}{growth}"


def arguments(parser):
    parser.add_argument("folder", type=Path)
    for name, choices in {"features": FEATURES, "ways": WAYS, "sizes": list(SIZES)}.items():
        parser.add_argument(f"--{name}", nargs="+", choices=choices, default=choices)
    parser.add_argument("--processor", action="store_true", help="Processor time, for a busy machine.")
