"""Checking one landmark on every object: their order, crops that are aligned alike, and corrections."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from napari_aam.core.arrays import Array
from napari_aam.core.files import PathLike
from napari_aam.core.progress import with_progress
from napari_aam.images.display import displayable, to_rgb, value_range, visible_range
from napari_aam.images.orientation import transformed, upright_affine
from napari_aam.images.reading import image_info, readable_info
from napari_aam.labelling import edits
from napari_aam.labelling.pictures import shrunk_image
from napari_aam.labelling.session import Session
from napari_aam.model.hands import other_hand, reflected
from napari_aam.model.procrustes import align_shapes, fit_similarity, object_size, object_sizes
from napari_aam.project.records import DAMAGED, Key, Status
from napari_aam.project.store import Project

_REVIEWED = (Status.CONFIRMED, Status.ACCEPTED, Status.PROPOSED, Status.IN_PROGRESS)
_MOST_AVERAGED = 30  # Objects whose mean shape sets the pose of the crops. Each costs a file's header.
_MIRROR_RATIO = 0.5  # A crop is mirrored if that brings the shape this much nearer to the mean.


class ReviewSet(NamedTuple):
    """The objects that have points, and the `mean` shape (landmarks, 2) as it is usually seen on screen.

    `doubts` (objects, landmarks) are the model's expected errors, 0 where a person has seen the point.
    `deviations` are each point's distance from the mean shape. Both are shares of the object's size.
    """

    keys: list[Key]
    mean: Array
    doubts: Array
    deviations: Array

    def order(self, index: int) -> list[Key]:
        """The objects by a landmark: least certain first, and then the pinned points, most unusual first."""
        return [self.keys[row] for row in np.lexsort((-self.deviations[:, index], -self.doubts[:, index]))]

    def examples(self, index: int, count: int) -> list[Key]:
        """Objects on which a person has seen a landmark, and it lies nearest to where the mean has it."""
        rows = np.flatnonzero((self.doubts[:, index] == 0) & (self.deviations[:, index] > 0))
        return [self.keys[row] for row in rows[np.argsort(self.deviations[rows, index])[:count]]]

    @property
    def least_certain(self) -> int:
        return int((self.doubts if self.doubts.any() else self.deviations).sum(axis=0).argmax())


def read_review_set(project: Project) -> ReviewSet:
    """Raises ValueError if no object has two points that are apart."""
    ids = project.landmarks.ids
    chosen = [key for key in project.keys if project.summary(key).status in _REVIEWED]
    records = {key: project.record(key) for key in with_progress(chosen, "Reading labels")}
    shapes = np.reshape([record.shape(ids) for record in records.values()], (len(chosen), len(ids), 2))
    rows = np.flatnonzero(object_sizes(shapes) > 0).tolist() if shapes.size else []
    if not rows:
        raise ValueError("There is nothing to review yet. Label a few images, and press Fit all.")
    keys, shapes = [chosen[row] for row in rows], shapes[rows]
    doubts = np.array([records[key].uncertainty(ids) for key in keys]) / object_sizes(shapes)[:, None]
    mirrored = other_hand(shapes)
    aligned, centre = align_shapes(reflected(shapes, mirrored))
    deviations = np.nan_to_num(np.linalg.norm(aligned - centre, axis=2)) / object_size(centre)
    trusted = np.lexsort((doubts.sum(axis=1), np.isnan(shapes).sum(axis=(1, 2))))[:_MOST_AVERAGED]
    seen = np.array([transformed(shapes[row], _as_seen(project.source(keys[row]))) for row in trusted])
    return ReviewSet(keys, align_shapes(reflected(seen, other_hand(seen)))[1], doubts, deviations)


def _as_seen(source: PathLike) -> Array:
    """The matrix (3, 3) that shows an image upright and in its true proportions."""
    if (info := readable_info(source)) is None:
        return np.eye(3)
    return upright_affine(info.size, info.orientation) @ np.diag([info.aspect, 1, 1])


class AlignedCrop(NamedTuple):
    """Bytes (side, side, 3), and the `matrix` (3, 3) that takes points of the stored image to them."""

    pixels: Array
    matrix: Array

    def locate(self, points: Array) -> Array:
        """Where `points` of the image are, measured from the crop's corner."""
        return transformed(points, self.matrix) + 0.5

    def in_image(self, position: ArrayLike) -> Array:
        """The inverse of `locate`."""
        return transformed(np.asarray(position) - 0.5, np.linalg.inv(self.matrix))


def aligned_crop(
    source: PathLike, shape: Array, mean: Array, index: int, side: int, share: float
) -> AlignedCrop:
    """The image around one landmark, with `shape` turned, scaled and perhaps mirrored onto `mean`.

    The crop is `side` pixels across, and shows that `share` of the object's size. A missing landmark is
    looked for where the mean has it.
    """
    as_seen = _as_seen(source)
    seen, target = transformed(shape, as_seen), mean * side / (share * object_size(mean))
    if (shared := np.isfinite(seen + target)[:, 0]).sum() < 2:
        raise ValueError("Too few of its points are placed.")
    plain, mirror = (fit_similarity(seen, target, mirrored) for mirrored in (False, True))
    misfits = [np.nansum((move(seen) - target) ** 2) for move in (plain, mirror)]
    move = mirror if shared.sum() > 2 and misfits[1] < _MIRROR_RATIO**2 * misfits[0] else plain
    centre = move(seen)[index] if np.isfinite(seen[index, 0]) else np.nan_to_num(target[index])
    matrix = np.vstack([move.matrix, (0, 0, 1)]) @ as_seen
    matrix[:2, 2] += (side - 1) / 2 - centre

    longest = max(image_info(source).size)
    pixels = shrunk_image(source, max(longest * move.scale, side))
    step = round(longest / max(pixels.shape[:2]))
    to_pixels = np.array([(1, 0, (1 - step) / 2), (0, 1, (1 - step) / 2), (0, 0, step)]) / step
    to_pixels = to_pixels @ np.linalg.inv(matrix)
    corners = transformed(np.array([(0, 0), (0, side), (side, 0), (side, side)], float), to_pixels)
    start = np.clip(corners.min(axis=0) - 1, 0, np.array(pixels.shape[:2]) - 1).astype(int)
    end = np.clip(corners.max(axis=0) + 2, start + 1, pixels.shape[:2]).astype(int)
    part = displayable(pixels[start[0] : end[0], start[1] : end[1]])
    # Pillow's matrices are in x and y, and count from the corner of a pixel.
    to_pixels[:2, 2] += 0.5 - start - to_pixels[:2, :2].sum(axis=1) / 2
    # Any small part of an 8-bit image may be faint, so the whole decides whether it is stretched.
    limits = visible_range(pixels) if pixels.dtype == np.uint8 else value_range(part)
    crop = Image.fromarray(to_rgb(part, limits)).transform(
        (side, side),
        Image.Transform.AFFINE,
        to_pixels[[1, 0]][:, [1, 0, 2]].ravel().tolist(),
        Image.Resampling.BILINEAR,
    )
    return AlignedCrop(np.asarray(crop), matrix)


def correct(session: Session, key: Key, index: int, position: ArrayLike | None) -> None:
    """Pin a landmark of any object, or mark it missing for None, as one step to undo. No other moves."""
    project, landmarks = session.project, session.landmarks
    with project.transaction():
        if key not in project or (old := project.record(key)) is DAMAGED or old.status not in _REVIEWED:
            raise ValueError(f"{key} has changed since this review began. Open it in the Label panel.")
        record = edits.placed(old, {landmarks.ids[index]: position})
        # A better point must not take an object out of the export.
        if old.status is Status.ACCEPTED:
            record = replace(record, status=old.status)
        if not record.same_as(old):  # As it is after the second half of a double click.
            session.edit.commit(
                f"place {landmarks.names[index]} in {project.images.title(key)}", {key: record}
            )
    session.trainer.changes += old.status is Status.CONFIRMED
    session.assistant.drop_prefetched()
    session.navigator.sync()
