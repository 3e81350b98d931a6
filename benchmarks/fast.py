"""The fast preset beside the default one, with the score: in `track` and in `napari-aam fit`.

Times are processor times. The command searches each image, on one worker. Its time for an image leaves out
starting up, which is given apart. The tracks follow test images that are moved and bent.
"""

from functools import partial

import numpy as np

import napari_aam as aam
from benchmarks.harness import sets
from benchmarks.harness.commands import cost_of, repeated
from benchmarks.harness.timing import side_by_side
from benchmarks.inputs.sequences import moving_object

PRESETS = ("default", "fast")
FRAMES, SEQUENCES = 100, 2


def tracking_times(models, test):
    """Seconds for a frame, for each model."""
    times = []
    for seed, (path, shape) in enumerate(zip(*test.take(SEQUENCES), strict=True)):
        frames, _ = moving_object(aam.read_image(path), shape, FRAMES, (), 1.0, seed)
        times.append(side_by_side(*(partial(aam.track, model, frames) for model in models)))
    return np.mean(times, axis=0) / FRAMES


def command_times(model, links):
    """Seconds to start up and fit one image, and for each further one."""
    file = links[0].parent.with_name("model.aam")
    model.save(file, warn=False)
    options = ("-o", file.with_suffix(".csv"), "--overwrite", "--workers", 1)
    first, whole = (
        cost_of("fit", file, images, *options).processor for images in (links[0], links[0].parent)
    )
    return first, (whole - first) / (len(links) - 1)


def compared(times):
    return f"{1e3 * times[0]:.2f} and {1e3 * times[1]:.2f} ms ({times[0] / times[1]:.1f}x)"


def arguments(parser):
    sets.add_options(parser)
    parser.add_argument("--labels", type=int, default=20, help="training images; 0 is all")
    parser.add_argument("--images", type=int, default=224, help="for the command, with repeats if need be")


def main(options):
    for name in options.sets:
        train, test = (sets.read_part(options.data / name, part) for part in ("train", "test"))
        models = [aam.train(*train.take(options.labels), preset=preset) for preset in PRESETS]
        links = repeated(test.paths, options.images, options.scratch / name)
        frame = tracking_times(models, test)
        first, image = zip(*(command_times(model, links) for model in models), strict=True)
        print(
            f"{name}, default and fast: a frame {compared(frame)}; an image {compared(image)}, "
            "after {:.1f} and {:.1f} s for the first".format(*first)
        )
