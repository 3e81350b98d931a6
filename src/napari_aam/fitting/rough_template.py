"""Where much smaller objects may lie, by a rough template of those that an image has already shown.

The model's own template would take many times as long as all the rest of the search to try such sizes. This
one has half the cells each way, so it also forgives coarser steps of angle and size. It can be that rough,
and need no training, because the objects of one image share their lighting and their ground.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.layout import Footprints
from napari_aam.fitting.peaks import find_peaks
from napari_aam.fitting.poses import ANGLES
from napari_aam.images.pyramid import Pyramid
from napari_aam.model.detector import Detector
from napari_aam.model.experts import SIDE, Experts, windows_around
from napari_aam.model.procrustes import Similarity, fit_similarity
from napari_aam.model.symmetry import is_mirrored

_CELLS = 6.0  # Across the object. With 4, clutter came first in a third of the trays of wings.
_PATCH = 3  # Cells around each landmark. More take in the object's neighbours.
_TURNS = range(0, ANGLES, ANGLES // 8)
_MOST_EXAMPLES = 8
_LEAST_MATCH = 0.5  # Of the examples' own.
_SEPARATION = 0.5  # In object sizes. A weaker peak that is nearer than this to a place is the same place.


def likely_places(
    detector: Detector, image: Pyramid, shapes: Sequence[Array], steps: Iterable[int]
) -> Iterator[Similarity]:
    """Rough poses of the sizes `steps` that look like the objects `shapes` and lie off them, best first."""
    rough = _rough_detector(detector, image, shapes[:_MOST_EXAMPLES])
    peaks = find_peaks(rough, image, dict.fromkeys(steps, _TURNS), _LEAST_MATCH)
    for shape in shapes:
        peaks = peaks.select(Footprints.of(shape).distances(peaks.shifts) > 1)
    while len(peaks.matches):
        yield (pose := peaks.pose(int(peaks.matches.argmax())))
        peaks = peaks.select(abs(peaks.shifts - pose.shift) > _SEPARATION * pose.scale)


def _rough_detector(detector: Detector, image: Pyramid, shapes: Sequence[Array]) -> Detector:
    """`detector` with coarsest experts that are the mean patches of `shapes`, whose own match is 1."""
    mean = detector.shape.mean
    poses = (fit_similarity(mean, shape, bool(is_mirrored(mean, shape))) for shape in shapes)
    patches = np.mean([windows_around(image, pose, mean, _CELLS, _PATCH) for pose in poses], axis=0)
    patches -= patches.mean()
    own_response = np.sum(patches**2) / len(mean)
    rim = ((SIDE - _PATCH) // 2,) * 2
    filters = np.pad(patches, [(0, 0), rim, rim, (0, 0)])[:, None]
    experts = Experts(_CELLS, filters, np.zeros((len(mean), 1), np.float32), np.full(len(mean), own_response))
    return replace(detector, scales=(experts, *detector.scales[1:]))
