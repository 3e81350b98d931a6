"""How often points are called misplaced: right ones, and ones with a known mistake in all or some."""

import warnings
from pathlib import Path

import numpy as np

import napari_aam as aam
from napari_aam.formats.conventions import Convention, ImageGeometry
from napari_aam.formats.placement import Placement

# Each takes x and y (records, landmarks, 2) and the images' (rows, columns).
MISTAKES = {
    "none": lambda xy, sizes: xy,
    "y flipped": lambda xy, sizes: xy * [1, -1] + sizes[:, None, :1] * [0, 1],
    "axes swapped": lambda xy, sizes: xy[..., ::-1],
    "half size": lambda xy, sizes: xy / 2,
    "0.27 mm a pixel": lambda xy, sizes: xy * 0.27,
    "0.1 mm a pixel": lambda xy, sizes: xy * 0.1,
}


def arguments(parser):
    parser.add_argument("sets", type=Path, nargs="+", help="annotation files or folders, with y down")
    parser.add_argument("--right", type=int, default=20, help="draws of each size with no mistake")
    parser.add_argument("--wrong", type=int, default=1, help="draws of each size for each mistake")
    parser.add_argument("--some", action="store_true", help="draw 20 records, and spoil 1, 3 or 10 of them")


def is_stopped(labels, rows, mistake, count):
    sizes = np.array([aam.image_info(labels.images[row]).size for row in rows], float)
    geometry = ImageGeometry(sizes, np.ones(len(rows), int), np.full(len(rows), np.nan))
    points = labels.shapes[rows, :, ::-1]
    points[:count] = MISTAKES[mistake](points[:count], sizes[:count])
    placement = Placement(points, geometry, sizes, Convention("down", "xy", "stored", "pixels"), ())
    return placement.fault(dict(enumerate(labels.images[row] for row in rows))) is not None


def main(options):
    random, stopped = np.random.default_rng(0), {mistake: [] for mistake in MISTAKES}
    for path in options.sets:
        with warnings.catch_warnings(action="ignore"):
            labels = aam.read_landmarks(path, y="down", check_placement=False)
        for mistake, results in stopped.items():
            draws = [(20, 1), (20, 3), (20, 10)] if options.some else [(3, 3), (5, 5), (10, 10)]
            draws *= options.right if mistake == "none" else options.wrong
            chosen = [(random.permutation(len(labels))[:size], count) for size, count in draws]
            own = [is_stopped(labels, rows, mistake, count) for rows, count in chosen]
            print(f"{path}, {mistake}: {sum(own)} of {len(own)} stopped", flush=True)
            results += own
    for mistake, results in stopped.items():
        print(f"| {mistake} | {sum(results)} of {len(results)} |")
