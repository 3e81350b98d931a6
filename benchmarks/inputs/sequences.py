"""A sequence made by moving and bending one labelled image along a known path."""

import numpy as np

from napari_aam.images.bilinear import interpolate
from napari_aam.model.procrustes import as_complex, as_points, object_size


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
