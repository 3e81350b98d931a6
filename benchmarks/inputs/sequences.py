"""Sequences made by moving labelled images along known paths."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.spatial import ConvexHull

from napari_aam.images.bilinear import interpolate
from napari_aam.model.procrustes import Similarity, as_complex, as_points, object_size

_CROSSING_PIXELS = 100  # The size of the objects that cross.


def moving_object(image, shape, count=100, hidden=range(45, 55), speed=1.0, seed=0):
    """Grey `frames` (count, rows, columns) with fresh noise on each, and the true shapes.

    The object drifts by a quarter of its size, turns by 20 degrees, grows by 15% and bends by 2%, once
    in about 80 frames at `speed` 1. A card covers it in the `hidden` frames, while it goes on moving.
    """
    random, size = np.random.default_rng(seed), object_size(shape)
    grey = np.array(image if image.ndim == 2 else image[..., :3] @ [0.299, 0.587, 0.114], np.float32)
    margin = round(0.25 * size)
    grid = as_complex(np.moveaxis(np.indices(np.add(grey.shape, 2 * margin)), 0, -1))
    grid, centre = grid.astype(np.complex64), complex(as_complex(shape).mean())
    phases, rates = random.uniform(0, 2 * np.pi, 6), random.uniform(0.7, 1.3, 6) * speed * 2 * np.pi / 80
    frames, truths = [], []
    for frame in range(count):
        down, across, turn, grow, *bends = np.sin(phases + rates * frame).tolist()
        factor = complex(1.15**grow * np.exp(1j * np.radians(20) * turn))
        place = centre + margin * (1 + 1j) + 0.25 * size * (down + 1j * across)

        def bend(points, bends=bends):
            waves = bends[0] * np.sin(4 * points.imag / size) + 1j * bends[1] * np.sin(4 * points.real / size)
            return 0.02 * size * waves

        unmoved = (grid - place) / factor
        sources, pixels = (unmoved + bend(unmoved) + centre).ravel(), np.empty(grid.shape, np.float32)
        interpolate(
            grey, sources.real.copy(), sources.imag.copy(), np.empty(grid.size, np.uint32), pixels.ravel()
        )
        truth = target = as_complex(shape) - centre
        for _ in range(10):
            truth = target - bend(truth)
        truths.append(as_points(truth * factor + place))
        if frame in hidden:
            low = np.maximum(truths[-1].min(axis=0) - 0.15 * size, 0).astype(int)
            high = (truths[-1].max(axis=0) + 0.15 * size).astype(int)
            pixels[low[0] : high[0], low[1] : high[1]] = grey.mean()
        frames.append(
            np.clip(pixels + 2 * random.standard_normal(pixels.shape, np.float32), 0, 255).astype(np.uint8)
        )
    return np.array(frames), np.array(truths)


def crossing_objects(images, shapes, count=40, seed=0, bounce=False):
    """Grey frames in which objects, cut from their `images`, meet and go on, or `bounce` back.

    Each turns by up to 30 degrees on its way, and covers those before it. Returns the frames, the true shapes
    (objects, count, landmarks, 2), and the share of each object's landmarks that are covered in each frame.
    """
    random, size = np.random.default_rng(seed), np.mean([object_size(shape) for shape in shapes])
    greys = [np.asarray(Image.fromarray(image).convert("L"), np.float32) for image in images]
    side = 6 * _CROSSING_PIXELS
    frames = np.full((count, side, side), np.median(greys[0]), np.float32)
    grid, truths = np.moveaxis(np.indices((side, side)), 0, -1), []
    covered, first = np.zeros((len(shapes), count, len(shapes[0])), bool), random.random()
    for number, (grey, shape) in enumerate(zip(greys, shapes, strict=True)):
        grey, centre = gaussian_filter(grey, 0.4 * size / _CROSSING_PIXELS), as_complex(shape).mean()
        heading = np.exp(2j * np.pi * (first + (number + random.uniform(-0.15, 0.15)) / len(shapes)))
        aside, turn = random.uniform(-0.3, 0.3), np.radians(random.uniform(-30, 30))
        outline, path = ConvexHull(shape).equations, []
        for frame, progress in enumerate(np.linspace(-1, 1, count)):
            along = -abs(progress) if bounce else progress
            place = side / 2 * (1 + 1j) + _CROSSING_PIXELS * heading * (1.9 * along + 1j * aside)
            pose = Similarity(_CROSSING_PIXELS / size * np.exp(0.5j * turn * progress), 0)
            pose = pose._replace(shift=place - pose.factor * centre)
            near = tuple(slice(max(int(at) - side // 5, 0), int(at) + side // 5) for at in as_points(place))
            sources = pose.inverse(grid[near].astype(float))
            beyond = (sources @ outline[:, :2].T + outline[:, 2]).max(axis=-1) / size
            opacity = np.zeros((side, side), np.float32)
            opacity[near] = np.interp(beyond, (0.1, 0.2), (1, 0))
            pixels = map_coordinates(grey, np.moveaxis(sources, -1, 0), order=1, mode="nearest")
            frames[frame][near] += opacity[near] * (pixels - frames[frame][near])
            for below, truth in enumerate(truths):
                covered[below, frame] |= map_coordinates(opacity, truth[frame].T, order=0) > 0.5
            path.append(pose(shape))
        truths.append(path)
    frames += 2 * random.standard_normal(frames.shape, np.float32)
    return frames.clip(0, 255).astype(np.uint8), np.array(truths), covered.mean(axis=2)
