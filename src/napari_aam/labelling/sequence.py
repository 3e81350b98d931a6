"""Proposals that follow objects from their confirmed frames through the others."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count
from typing import Any

from napari_aam.core.arrays import Array
from napari_aam.core.lazy_list import LazyList
from napari_aam.core.progress import with_progress
from napari_aam.core.verdicts import DOUBTFUL_SCORE
from napari_aam.labelling.proposer import Proposer
from napari_aam.labelling.searching import expects_several, known_shapes
from napari_aam.project.finds import Finds
from napari_aam.project.proposals import Proposal, ProposalWriter, Proposed
from napari_aam.project.records import UNTOUCHED, Key, Record, Status
from napari_aam.project.store import Project


class SequenceImages(Sequence):
    """The images of the sequence that holds an object: the frames of its file, or the stills in its folder.

    `key(frame)` is the object of the same number in each, and `here` is the object's own frame.
    """

    def __init__(self, project: Project, key: Key) -> None:
        self._project, self._key, self.here = project, key, key.frame
        self.stills: list[str] = []
        if project.images.frame_count(key.path) == 1:
            folder, paths = posixpath.dirname(key.path), dict.fromkeys(other.path for other in project.keys)
            beside = (path for path in paths if posixpath.dirname(path) == folder)
            self.stills = [path for path in beside if project.images.frame_count(path) == 1]
            self.here = self.stills.index(key.path)

    def __len__(self) -> int:
        return len(self.stills) or self._project.images.frame_count(self._key.path)

    def __getitem__(self, frame: Any) -> Any:
        return self._project.source(self.key(range(len(self))[frame]))

    def key(self, frame: int) -> Key:
        return self._key._replace(path=self.stills[frame]) if self.stills else self._key._replace(frame=frame)


def track(project: Project, proposer: Proposer, key: Key, robust: bool = False) -> Proposed:
    """Propose on every frame of a sequence that nobody has worked on, as one step to undo.

    Tracking runs both ways from each confirmed frame. With none, the object is searched for. Where several
    objects are expected, all are tracked and kept apart: those of the same number in each frame are one.

    Parameters
    ----------
    project : Project
    proposer : Proposer
        A session's `proposer`.
    key : Key
        The object, in any frame. If it is in a still, the sequence is the stills of its folder.
    robust : bool, optional
        Whether to ignore what covers the object.

    Returns
    -------
    proposed : int
        How many proposals were stored. They are stored as they come, so cancelling keeps those finished.
    problems : list of str
        A sentence on each frame that could not be fitted.

    Raises
    ------
    ValueError
        If one object is expected, and `key` is a further one that is confirmed in no frame.

    Examples
    --------
    >>> import imageio.v3 as iio, os
    >>> from napari_aam.labelling import sequence
    >>> wing = aam.read_image(aam.list_images("wings/test")[0])
    >>> os.mkdir("clip")
    >>> for frame in range(3):
    ...     _ = iio.imwrite(f"clip/{frame}.png", np.roll(wing, 2 * frame, axis=1))
    >>> session = aam.Session(aam.Project("clip"))
    >>> session.use_model(aam.load_model("wings.aam"))
    >>> sequence.track(session.project, session.proposer, session.key)
    Proposed(proposed=3, problems=[])
    >>> session.close()
    """
    writer = ProposalWriter(project, "track")
    if expects_several(project, proposer):
        return writer.write_each(_tracked_objects(project, proposer, SequenceImages(project, key), robust))
    return writer.write_each(_tracked(project, proposer, key, robust, around=False))


def update_around(
    project: Project, proposer: Proposer, steps: Iterable[tuple[Key, int]], robust: bool
) -> None:
    """Track the frames near each object that is still confirmed again, to be undone with its step."""
    for key, step in steps:
        if project.summary(key).status is Status.CONFIRMED:
            ProposalWriter(project, step).write_each(_tracked(project, proposer, key, robust, around=True))


def _tracked(
    project: Project, proposer: Proposer, origin: Key, robust: bool, around: bool
) -> Iterator[Proposal | str]:
    # Imported here, in the worker, because loading the compiler would hold up the window.
    from napari_aam.tracking.apart import fitter_among
    from napari_aam.tracking.gaps import track_frames

    frames = SequenceImages(project, origin)
    confirmed = _confirmed_shapes(project, proposer, frames)
    if around and frames.here not in confirmed:
        return
    if not confirmed and frames.key(0).object:
        raise ValueError("Accept this object in one frame first, so that it is not taken for another.")

    def others(frame: int) -> list[Array]:
        key = frames.key(frame)
        records = project.records_in(key).items()
        return known_shapes(proposer, {at: one for at, one in records if at != key and _is_trusted(one)})

    crowded = len(project.objects(origin)) > 1
    fitter = fitter_among(proposer.model, frames, {"robust": robust}, others if crowded else None)
    options: dict[str, Any] = {"fit": fitter}
    if around:
        # A stored shape is read only if tracking gets that far.
        known = LazyList(lambda frame: proposer.start(project.record(frames.key(frame))), range(len(frames)))
        options |= {"around": frames.here, "known": known}
    for frame, fit in track_frames(proposer.model, frames, confirmed, **options):
        key = frames.key(frame)
        record = project.record(key)
        if fit.error:
            yield fit.error
        elif record.status in UNTOUCHED and (record.tracked or not around):
            yield Proposal(key, record, proposer.tracked(record, fit))


def _is_trusted(record: Record) -> bool:
    return record.status not in UNTOUCHED or (record.tracked and (record.score or 0) >= DOUBTFUL_SCORE)


def _tracked_objects(
    project: Project, proposer: Proposer, frames: SequenceImages, robust: bool
) -> Iterator[Proposal | Finds | str]:
    """The proposals for every object in every frame. One rejected and never confirmed is dropped."""
    from napari_aam.tracking.scene import SceneTracker

    stored = [project.records_in(frames.key(frame)) for frame in with_progress(range(len(frames)), "Reading")]
    confirmed, rejected = (
        _by_number(proposer, stored, status) for status in (Status.CONFIRMED, Status.NO_OBJECT)
    )
    rejected = {number: shapes for number, shapes in rejected.items() if number not in confirmed}
    false_finds = [shape for shapes in rejected.values() for shape in shapes.values()]
    scene, numbers = SceneTracker(proposer.model, frames, {"robust": robust}, false_finds), list(confirmed)
    for shapes in confirmed.values():
        scene.add_confirmed(shapes)
    for key, record in stored[frames.here].items():
        start = proposer.start(record)
        failed = record.status is Status.PROPOSED and (record.score or 0) < DOUBTFUL_SCORE
        if key.object not in {*confirmed, *rejected} and start is not None and not failed:
            scene.add_proposed(frames.here, start)
            numbers.append(key.object)
    taken = {*numbers, *rejected}
    tracks = dict(
        zip(chain(numbers, (n for n in count() if n not in taken)), scene.run(frames.here), strict=False)
    )
    for frame, records in enumerate(stored):
        first = min(records)
        for number in sorted({*tracks, *(key.object for key in records)}):
            key = first._replace(object=number)
            record = records.get(key) or records[first].sibling()
            if record.status not in UNTOUCHED or (number not in tracks and number not in rejected):
                continue
            if number in rejected:
                yield Proposal(key, record, replace(record.sibling(), status=Status.NO_OBJECT))
            elif (fit := tracks[number][frame]).error:
                yield fit.error
            else:
                yield Proposal(key, record, replace(proposer.tracked(record, fit), unexpected=False))
        if tracks:  # Removes the proposals of the frame's own search that no track has replaced.
            yield Finds(first, [], proposer.ids, proposer.model.image_count, proposer.digest)


def _by_number(
    proposer: Proposer, stored: Sequence[Mapping[Key, Record]], status: Status
) -> dict[int, dict[int, Array]]:
    """For each object's number, its shape in each frame in which it has `status`."""
    shapes: dict[int, dict[int, Array]] = {}
    for frame, records in enumerate(stored):
        for key, record in records.items():
            if record.status is status and (shape := proposer.start(record)) is not None:
                shapes.setdefault(key.object, {})[frame] = shape
    return shapes


def _confirmed_shapes(project: Project, proposer: Proposer, frames: SequenceImages) -> dict[int, Array]:
    confirmed = set(project.having(Status.CONFIRMED))
    keys = ((frame, frames.key(frame)) for frame in range(len(frames)))
    shapes = {frame: proposer.start(project.record(key)) for frame, key in keys if key in confirmed}
    return {frame: shape for frame, shape in shapes.items() if shape is not None}
