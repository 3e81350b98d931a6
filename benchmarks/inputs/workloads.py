"""The inputs of the `features` benchmark: a usual job, and the same with ten times as much of one thing."""

import shutil
import tempfile
from functools import cached_property
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from scipy.spatial import ConvexHull

import napari_aam as aam
from benchmarks.harness.sets import read_part
from napari_aam.project.exchange import import_labels

IMAGES = 10
# The factors on the images, the landmarks and the pixels.
SIZES = {"usual": (1, 1, 1), "images": (10, 1, 1), "landmarks": (1, 10, 1), "pixels": (1, 1, 10)}
_PAN = 0.02


class Workload:
    """Files under `folder`, made from the set in `source`, whose last image is kept `unseen`."""

    def __init__(self, source, folder, size):
        images, landmarks, pixels = SIZES[size]
        train, test = read_part(source, "train"), read_part(source, "test")
        paths, shapes = train.paths + test.paths, np.concatenate([train.shapes, test.shapes])
        if len(paths) <= 10 * IMAGES or shapes.shape[1] < 30:
            raise SystemExit(f"{source} needs over {10 * IMAGES} images, and 30 landmarks or more.")
        chosen = np.linspace(0, shapes.shape[1] - 1, shapes.shape[1] // 10 * landmarks).round().astype(int)
        self.folder, self.pictures = folder, folder / "pictures"
        self.pictures.mkdir(parents=True)
        self.paths = [self.pictures / f"{number:03}.jpg" for number in range(IMAGES * images)]
        self.shapes = np.array(
            [_resized(paths[row], shapes[row, chosen], pixels, path) for row, path in enumerate(self.paths)]
        )
        self.unseen = folder / "unseen.jpg"
        self.truth = _resized(paths[-1], shapes[-1, chosen], pixels, self.unseen)
        self.labels = aam.Labels(self.paths, self.shapes, aam.Scheme.numbered(len(chosen)))
        self.table = folder / "labels.csv"
        aam.write_landmarks(self.labels, self.table)

    def new(self, name):
        """A path that nothing has been written to."""
        return Path(tempfile.mkdtemp(dir=self.folder), name)

    def unlabelled(self):
        return shutil.copytree(self.pictures, self.new("project"))

    @cached_property
    def model(self):
        return aam.train(self.paths, self.shapes)

    @cached_property
    def model_file(self):
        return self._saved(self.model)

    @cached_property
    def outlined(self):
        """The labels, with a closed curve round the outermost landmarks, and two measurements."""
        rim, names = ConvexHull(self.shapes.mean(axis=0)).vertices.tolist(), self.labels.names
        measurements = [
            aam.Measurement("span", "distance", names[:2]),
            aam.Measurement("inside", "area", [names[index] for index in rim]),
        ]
        scheme = aam.Scheme(names, curves=[(*rim, rim[0])], measurements=measurements)
        return aam.Labels(self.paths, self.shapes, scheme)

    @cached_property
    def outline_model(self):
        return aam.train(self.paths, self.shapes, scheme=self.outlined.scheme)

    @cached_property
    def outline_model_file(self):
        return self._saved(self.outline_model)

    @cached_property
    def outlined_project(self):
        folder, labels = self.unlabelled(), self.outlined
        with aam.Project(folder) as project:
            import_labels(
                project, aam.Labels([folder / path.name for path in self.paths], labels.shapes, labels.scheme)
            )
        return folder

    @cached_property
    def tray(self):
        """An image with a copy of the unseen one for every five images."""
        copies = (1, 2) if len(self.paths) == IMAGES else (4, 5)
        Image.fromarray(np.tile(aam.read_image(self.unseen), (*copies, 1))).save(path := self.new("tray.jpg"))
        return path

    @cached_property
    def stack_file(self):
        return self._stacked([aam.read_image(path) for path in self.paths])

    @cached_property
    def film_file(self):
        """The unseen image going round in a circle, for as many frames as there are images."""
        pixels = aam.read_image(self.unseen)
        turns = np.arange(len(self.paths)) / 5
        shifts = (_PAN * len(pixels) * np.column_stack([np.sin(turns), np.cos(turns)])).astype(int)
        return self._stacked([np.roll(pixels, shift, (0, 1)) for shift in shifts])

    def _saved(self, model):
        model.save(path := self.new("model.aam"))
        return path

    def _stacked(self, frames):
        tifffile.imwrite(path := self.new("stack.tif"), np.array(frames), metadata={"axes": "TYXS"})
        return path


def _resized(path, shape, factor, target):
    """Write the image in colour with `factor` times the pixels of a square of 400, and return its shape."""
    image, side = Image.open(path).convert("RGB"), round(400 * factor**0.5)
    image.resize((side, side), Image.Resampling.BICUBIC).save(target, quality=90)
    return (shape + 0.5) * side / np.array(image.size[::-1]) - 0.5
