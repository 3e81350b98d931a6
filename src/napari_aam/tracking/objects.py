"""`track_objects` and its result: the landmarks of every object in every frame."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from napari_aam.aam.model import Model
from napari_aam.core.files import PathLike, is_path
from napari_aam.core.labels import Labels, joined
from napari_aam.images.reading import frames_of, pixels_of
from napari_aam.tracking.frames import Frames
from napari_aam.tracking.scene import SceneTracker
from napari_aam.tracking.sequence import Tracking


class Trackings(tuple[Tracking, ...]):
    """A `Tracking` for each object of a sequence, as `track_objects` returns them.

    Correcting one of them keeps it off the others.

    Parameters
    ----------
    iterable : iterable of Tracking

    Examples
    --------
    >>> image = aam.read_image("wings/test/wing_31.jpg")
    >>> aam.track_objects(aam.load_model("wings.aam"), [np.hstack([image, image])] * 2)[1]
    <Tracking: 2 frames, 0 confirmed, 0 failed>
    """

    def labels(self) -> Labels:
        """All the tracks in the form that `write_landmarks` takes.

        Returns
        -------
        Labels
            The rows of `Tracking.labels`, object by object. The column "object" numbers them from 1.

        Examples
        --------
        >>> image = aam.read_image("wings/test/wing_31.jpg")
        >>> trackings = aam.track_objects(aam.load_model("wings.aam"), [np.hstack([image, image])] * 2)
        >>> trackings.labels().columns["object"]
        [1, 1, 2, 2]
        """
        parts = [tracking.labels() for tracking in self]
        labels = joined(parts)
        numbers = [number for number, part in enumerate(parts, 1) for _ in range(len(part))]
        return replace(labels, columns={**labels.columns, "object": numbers})


def track_objects(
    model: Model, frames: Frames | PathLike, confirmed: Sequence[Mapping[int, Any]] = (), **options: Any
) -> Trackings:
    """Track every object through a sequence of frames, and keep them apart.

    Objects are searched for in the first frame, and again in every sixteenth and the last. Each is tracked
    as by `track`, but never takes the place of another.

    Parameters
    ----------
    model, frames, **options
        As for `track`.
    confirmed : sequence of mappings of int to array_like, optional
        For each object that is known, its true shapes (landmarks, 2) by frame.

    Returns
    -------
    Trackings
        The confirmed objects, then the others as they appear, in reading order. Each has a result for every
        frame, which is marked as failed where the object is not seen.

    Raises
    ------
    ValueError
        If there are no frames, no objects or more than 100, or an option or a confirmed frame is invalid.
    OSError
        If the video or stack file cannot be opened.

    Examples
    --------
    >>> image = aam.read_image("wings/test/wing_31.jpg")
    >>> frames = [np.roll(np.hstack([image, image]), 2 * frame, axis=0) for frame in range(3)]
    >>> len(aam.track_objects(aam.load_model("wings.aam"), frames))
    2
    """
    sequence: Any = frames_of(frames) if is_path(frames) else frames
    if not len(sequence):
        raise ValueError("There are no frames to track through.")
    if not all(isinstance(shapes, Mapping) and shapes for shapes in confirmed):
        raise ValueError("Give `confirmed` as a list, with a mapping of frames to shapes for each object.")
    scene = SceneTracker(model, sequence, options)
    for shapes in confirmed:
        scene.add_confirmed(shapes)
    if not (tracks := scene.run()):
        pixels_of(sequence[0])  # A file that cannot be read is the likelier cause.
        raise ValueError("No object was found in these frames.")
    trackings = []
    for number, track in enumerate(tracks):
        given = {
            frame: track[frame].shape for frame in (confirmed[number] if number < len(confirmed) else ())
        }
        trackings.append(
            Tracking(model, sequence, given, [track[at] for at in range(len(sequence))], options)
        )
    for tracking in trackings:
        tracking.others = [other for other in trackings if other is not tracking]
    return Trackings(trackings)
