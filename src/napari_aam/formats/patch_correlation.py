"""How alike the images look around each landmark. They look most alike under the right convention."""

from collections.abc import Sequence

import numpy as np
import scipy

from napari_aam.core.arrays import Array
from napari_aam.core.files import PathLike
from napari_aam.core.progress import with_progress
from napari_aam.images.reading import read_thumbnail, readable_info
from napari_aam.model.procrustes import fit_similarity, object_size

_MOST_LANDMARKS = 40
_SIDE = 11
# The distance between a patch's samples, as a share of the object's size.
_STEP = 0.012
# A small object has little detail, so its step grows to this share of the image's side, up to `_MOST_STEP`.
_IMAGE_STEP, _MOST_STEP = 0.003, 0.06


def patch_correlations(images: Sequence[PathLike], candidates: Array, trusted: int | None = None) -> Array:
    """The mean correlation of each landmark's patch with that landmark's patches in the other images.

    `candidates` (conventions, images, landmarks, 2) are the shapes under each convention. The result is
    (conventions, images, landmarks), for at most `_MOST_LANDMARKS`, and NaN where there is nothing to
    compare. Patches are scaled, rotated and mirrored with their object. If only the first `trusted` images
    are known to be right, the rest are compared with those alone.
    """
    chosen = np.unique(np.linspace(0, candidates.shape[2] - 1, _MOST_LANDMARKS).astype(int))
    fullest = np.isnan(candidates[0]).sum(axis=(1, 2)).argmin()
    grid = np.moveaxis(np.indices((_SIDE, _SIDE)), 0, -1).reshape(-1, 2) - _SIDE // 2
    patches = np.full((*candidates.shape[:2], len(chosen), len(grid)), np.nan)
    sizes = [max(map(object_size, candidates[:, number])) for number in range(len(images))]
    sides = [max(info.size) if (info := readable_info(image)) else 0 for image in images]
    share = float(
        np.clip(_IMAGE_STEP * max(sides) / max(np.nan_to_num(np.median(sizes)), 1), _STEP, _MOST_STEP)
    )
    for number, image in enumerate(with_progress(images, "Comparing the images")):
        step = share * sizes[number]
        try:
            detail, shrink = _band_pass(image, sides[number], step)
        except (OSError, ValueError):
            continue
        for convention, shapes in enumerate(candidates):
            shape, reference = shapes[number], shapes[fullest]
            if (~np.isnan(shape + reference)).sum() < 4:
                continue
            poses = [fit_similarity(reference, shape, mirrored) for mirrored in (False, True)]
            residuals = [np.nansum((pose(reference) - shape) ** 2) for pose in poses]
            pose = poses[int(residuals[1] < residuals[0] / 2)]
            around = grid * share * object_size(reference) @ pose.matrix[:, :2].T
            known = ~np.isnan(shape[chosen, 0])
            at = (shape[chosen][known, None] + around + 0.5) / shrink - 0.5
            patches[convention, number, known] = scipy.ndimage.map_coordinates(
                detail, np.moveaxis(at, -1, 0), order=1
            )
    patches -= patches.mean(axis=-1, keepdims=True)
    # The floor keeps bare background, whose faint shading is alike everywhere, from counting.
    patches /= np.sqrt((patches**2).sum(axis=-1, keepdims=True) + 0.25 * len(grid))
    present = ~np.isnan(patches[..., 0])
    counts = np.arange(len(images))[:, None] < (trusted or len(images))
    others = np.nansum(patches[:, :trusted], axis=1, keepdims=True) - patches * counts[..., None]
    other_count = present[:, :trusted].sum(axis=1, keepdims=True) - counts
    return (patches * others).sum(axis=-1) / np.where(other_count > 0, other_count, np.nan)


def is_clearly_better(scores: Array, rival: Array, margin: float = 0.04) -> bool:
    """Whether the correlations `scores` exceed `rival` by more than chance or symmetry would give."""
    both = ~np.isnan(scores + rival)
    if both.sum() < 6:
        return False
    gains = (scores - rival)[both]
    significant = gains.mean() > 3 * gains.std() / np.sqrt(len(gains))
    return bool(significant and scores[both].mean() > 1.5 * max(rival[both].mean(), 0) + margin)


def _band_pass(image: PathLike, longer: int, step: float) -> tuple[Array, float]:
    """The image, band-pass filtered at about `step` pixels to unit variance, and its shrink factor.

    `longer` is the length of its longer side.
    """
    pixels, _ = read_thumbnail(image, int(min(longer / max(step, 1), 1000)) + 1)
    grey = np.nan_to_num(np.einsum("rck->rc", np.atleast_3d(pixels)[..., :3].astype(float)))
    shrink = longer / max(grey.shape)
    width = min(max(step / shrink, 1), 10)
    # A difference of Gaussians. With reflected borders, each only scales the image's cosine transform.
    frequencies = [np.pi * np.arange(side) / side for side in grey.shape]
    fine, coarse = (
        np.outer(*(np.exp(-0.5 * (sigma * along) ** 2) for along in frequencies))
        for sigma in (0.6 * width, 3 * width)
    )
    # Without its first pixel's value a blank image is exactly 0, and no rounding error is scaled up.
    detail = scipy.fft.idctn(scipy.fft.dctn(grey - grey[0, 0]) * (fine - coarse))
    return detail / (detail.std() or 1), shrink
