"""Landmarks through a sequence, forward and back from the frames that a person has confirmed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np

from napari_aam.aam.examples import is_path
from napari_aam.aam.hints import Hints
from napari_aam.aam.trained import Model
from napari_aam.batch.following import Follower
from napari_aam.batch.placed import Placed, as_labels
from napari_aam.core import progress
from napari_aam.core.arrays import Array
from napari_aam.core.files import PathLike
from napari_aam.core.labels import Labels
from napari_aam.images.reading import ImageSource, frames_of
from napari_aam.model.procrustes import fit_similarity, object_size

Frames = Sequence[ImageSource] | Array

REACH = 100  # Frames over which a person's departure from the model's fit fades away.
_SAME = 0.01  # Object sizes.


def follow(
    model: Model,
    frames: Frames,
    confirmed: Mapping[int, Any] | None = None,
    *,
    around: int | None = None,
    known: Mapping[int, Array] | None = None,
    **options: Any,
) -> Iterator[tuple[int, Placed]]:
    """Yield (frame, result) once for each frame that is not `confirmed`, outwards from those that are.

    `confirmed` maps frames to shapes (landmarks, 2), NaN where missing. With `around`, one of them, only
    the frames that it bears on are yielded: up to the next confirmed ones, or until the track has left its
    `REACH` and met the `known` shapes. `options` are those of `Model.fit`.
    """
    model.fit_each((), **options)  # Refuses bad options, which would otherwise fail frame by frame.
    shapes = {frame: _checked(model, frames, frame, shape) for frame, shape in (confirmed or {}).items()}
    if around is not None and around not in shapes:
        raise ValueError(f"Frame {around} is not confirmed, so nothing can be tracked from it.")
    ends = [-1, *sorted(shapes), len(frames)]
    gaps = [range(a + 1, b) for a, b in pairwise(ends)]
    gaps = [gap for gap in gaps if gap and around in (None, gap.start - 1, gap.stop)]
    follower = Follower(model, frames, options)
    results = (result for gap in gaps for result in _fill(follower, gap, shapes, around, known or {}))
    return progress.track(results, "Tracking", sum(map(len, gaps)))


def _checked(model: Model, frames: Frames, frame: int, shape: Any) -> Array:
    if not isinstance(frame, Integral) or not 0 <= frame < len(frames):
        raise ValueError(f"The frames count from 0 to {len(frames) - 1}, so there is no frame {frame!r}.")
    try:
        start = Hints.checked(model.scheme, None, np.asarray(shape, float), None).start
    except ValueError as error:
        raise ValueError(f"Frame {frame}: {error}") from error
    assert start is not None
    return start


def _fill(
    follower: Follower,
    gap: range,
    confirmed: Mapping[int, Array],
    around: int | None,
    known: Mapping[int, Array],
) -> Iterator[tuple[int, Placed]]:
    """The frames of a `gap` between confirmed ones, each from the nearer end."""
    ends = [end for end in (gap.start - 1, gap.stop) if end in confirmed]
    fits = {end: follower.fit(end, confirmed[end]) for end in ends}
    fits = {end: fit for end, fit in fits.items() if not fit.error}
    if not fits:
        yield from follower.walk(gap, None)
    for end, fit in fits.items():
        onward = gap if end < gap.start else gap[::-1]
        share = onward[: (len(gap) + (end < gap.start)) // len(fits)] if len(fits) > 1 else onward
        for frame, placed in follower.walk(share, fit):
            placed = _carried(frame, placed, fits, confirmed)
            if around is not None and abs(frame - around) >= REACH and _same(placed, known.get(frame)):
                break
            yield frame, placed


def _carried(
    frame: int, placed: Placed, fits: Mapping[int, Placed], confirmed: Mapping[int, Array]
) -> Placed:
    """`placed`, moved as a person moved the model's `fits` of the confirmed frames on either side.

    A model errs alike on neighbouring frames, so without this a correction would be undone at the next.
    """
    shape = placed.shape.copy()
    for end, fit in fits.items():
        distance = abs(frame - end)
        weight = max(1 - (distance / REACH) ** 2, 0) * (1 - distance / (max(fits) - min(fits) or np.inf))
        if weight and not placed.error:
            onto = fit_similarity(fit.shape, placed.shape, fit.mirrored != placed.mirrored)
            shape += weight * np.nan_to_num(onto(confirmed[end]) - onto(fit.shape))
    return placed._replace(shape=shape)


def _same(placed: Placed, shape: Array | None) -> bool:
    if shape is None or placed.failed:
        return False
    return bool(np.linalg.norm(placed.shape - shape, axis=1).mean() < _SAME * object_size(placed.shape))


@dataclass(eq=False, repr=False)
class Tracking:
    """Made by `track`: one of `results` for each of `frames`."""

    model: Model
    frames: Frames
    confirmed: dict[int, Array]
    results: list[Placed]
    options: dict[str, Any]

    def __repr__(self) -> str:
        counts = f"{len(self.confirmed)} confirmed, {self.failed.sum()} failed"
        return f"<Tracking: {len(self.frames)} frames, {counts}>"

    @property
    def shapes(self) -> Array:
        """(frames, landmarks, 2), NaN where a frame could not be read."""
        return np.array([placed.shape for placed in self.results])

    @property
    def uncertainty(self) -> Array:
        """(frames, landmarks), the expected errors in pixels."""
        return np.array([placed.uncertainty for placed in self.results])

    @property
    def scores(self) -> Array:
        """(frames,), from 0 to 1."""
        return np.array([placed.score for placed in self.results])

    @property
    def failed(self) -> Array:
        """(frames,), true where the object was lost or the frame could not be read."""
        return np.array([placed.failed for placed in self.results])

    @property
    def errors(self) -> dict[int, str]:
        return {frame: placed.error for frame, placed in enumerate(self.results) if placed.error}

    def correct(self, frame: int, shape: Any) -> list[int]:
        """Confirm `shape` on `frame` and update the frames around it. Returns all that were updated."""
        confirmed, known = {**self.confirmed, frame: shape}, dict(enumerate(self.shapes))
        updates = dict(follow(self.model, self.frames, confirmed, around=frame, known=known, **self.options))
        self.confirmed[frame] = np.array(shape, float)
        updates[frame] = _given(shape)
        for index, placed in updates.items():
            self.results[index] = placed
        return sorted(updates)

    def labels(self) -> Labels:
        """For `write_landmarks`, without the frames that could not be read."""
        count = len(self.frames)
        files = isinstance(self.frames, list) and is_path(self.frames[0])
        labels = as_labels(
            list(self.frames) if files else ["frames"] * count, self.results, self.model.scheme
        )
        columns = dict(labels.columns) | ({} if files else {"frame": list(range(count))})
        columns["status"] = ["confirmed" if frame in self.confirmed else "proposed" for frame in range(count)]
        return replace(labels, columns=columns).select(sorted(set(range(count)) - set(self.errors)))


def track(
    model: Model, frames: Frames | PathLike, confirmed: Mapping[int, Any] | None = None, **options: Any
) -> Tracking:
    """Follow the object through a video or stack file, a list of images, or an array with frames first.

    `confirmed` maps frames to their true shapes (landmarks, 2); with none, the object is searched for.
    `options` are those of `Model.fit`. Frames are read one at a time.
    """
    sequence: Any = frames_of(frames) if is_path(frames) else frames  # type: ignore[arg-type]
    if not len(sequence):
        raise ValueError("There are no frames to track through.")
    results = dict(follow(model, sequence, confirmed, **options))
    if results and all(placed.error for placed in results.values()):
        raise ValueError(results[min(results)].error)
    shapes = {frame: np.array(shape, float) for frame, shape in (confirmed or {}).items()}
    results |= {frame: _given(shape) for frame, shape in shapes.items()}
    return Tracking(model, sequence, shapes, [results[frame] for frame in range(len(sequence))], options)


def _given(shape: Any) -> Placed:
    return Placed(np.array(shape, float), np.zeros(len(shape)), 1.0, "confirmed", False)
