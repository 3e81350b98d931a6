"""Work on many objects at once. Any thread may do it, and each function is one step to undo."""

import math
import warnings
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_aam.core.curves import crossing, is_closed
from napari_aam.core.files import PathLike
from napari_aam.core.progress import with_progress
from napari_aam.core.words import listing
from napari_aam.images.reading import pixel_width, pixels_of, readable_info
from napari_aam.labelling.proposer import Proposer
from napari_aam.labelling.searching import expects_several, search_image
from napari_aam.project.finds import Finds, is_open, is_set_aside
from napari_aam.project.landmarks import LandmarkSet
from napari_aam.project.proposals import Proposal, ProposalWriter, Proposed
from napari_aam.project.records import DAMAGED, SET_ASIDE, Key, Record, Status
from napari_aam.project.store import Project

# For each status that many objects can be given at once: the step's title, and the statuses that it replaces.
_STATUS_CHANGES = {
    Status.ACCEPTED: ("accept {} in bulk", {Status.PROPOSED}),
    Status.NO_OBJECT: ("reject {}", {Status.PROPOSED, Status.ACCEPTED}),
    Status.SKIPPED: ("skip {}", set(Status) - {Status.CONFIRMED, *SET_ASIDE}),
}
_FEWEST_FOR_WORKERS = 30  # Fewer images are fitted before another process has started.


def fit_all(project: Project, proposer: Proposer, robust: bool = False) -> Proposed:
    """Propose on every object that nobody has worked on or tracked, and add new landmarks to the rest.

    Where several objects are expected, every image is searched for those that it lacks. Where one is, a
    convincing second is proposed too, but is never accepted in bulk.

    Parameters
    ----------
    project : Project
    proposer : Proposer
        A session's `proposer`.
    robust : bool, optional
        Whether to ignore what covers the objects.

    Returns
    -------
    proposed : int
        How many proposals were stored. They are stored as they come, so cancelling keeps those finished.
    problems : list of str
        A sentence on each image that could not be fitted.

    Raises
    ------
    OSError
        If the project file cannot be written.

    Examples
    --------
    >>> import shutil
    >>> from napari_aam.labelling import bulk
    >>> session = aam.Session(aam.Project(shutil.copytree("wings/test", "fitted")))
    >>> session.use_model(aam.load_model("wings.aam"))
    >>> bulk.fit_all(session.project, session.proposer).problems
    []
    >>> bulk.accept_above(session.project, 0) == len(session.project.keys)
    True
    >>> session.close()
    """
    # Imported here, in the worker, because loading the compiler would hold up the window.
    from napari_aam.batch.cores import SharedOut
    from napari_aam.batch.many import THREADS, on_threads

    project.count_frames()
    ids, several = frozenset(project.landmarks.ids), expects_several(project, proposer)
    unsettled = (key for key in project.keys if several or not ids <= project.summary(key).settled)
    images = list(dict.fromkeys(key.first for key in unsettled))
    # A search for several objects is long, and here it can be stopped, and takes turns if its image is large.
    workers = 0 if several or len(images) < _FEWEST_FOR_WORKERS else THREADS - 1
    fit = SharedOut(partial(_fit_image, proposer, ids, several, robust), workers)
    # Each image's records are read when its turn comes, since a person may be labelling meanwhile.
    jobs = (partial(fit, project.source(key), project.records_in(key)) for key in images if key in project)
    with closing(fit), closing(on_threads(jobs, "Fitting", len(images))) as outcomes:
        return ProposalWriter(project, "fit all").write_each(chain.from_iterable(outcomes))


def _fit_image(
    proposer: Proposer,
    ids: frozenset[int],
    several: bool,
    robust: bool,
    source: PathLike,
    stored: dict[Key, Record],
) -> list[Proposal | Finds | str]:
    """The proposals for one image, whose objects are `stored`, or a sentence on why there are none."""

    def is_wanted(key: Key, record: Record) -> bool:
        if is_open(record) and (several or record.points):
            return not several
        return proposer.can_add_to(key, record, ids)

    first, alone = min(stored), len(stored) == 1 and not several
    wanted = {key: record for key, record in stored.items() if is_wanted(key, record)}
    searched = (several or first in wanted) and not is_set_aside(stored)
    searched = searched and not any(record.tracked for record in stored.values())
    try:
        # A search for several objects tries every size, and so needs every pixel.
        pixels = pixels_of(source) if several and searched else proposer.reduced(source)
        made = {key: proposer.propose(pixels, key, record, robust, alone) for key, record in wanted.items()}
        known = stored | made
        finds = [search_image(proposer, pixels, first, known, several, robust, several)] if searched else []
    except (ValueError, OSError) as error:
        return [f"{first}: {error}"]
    return [*(Proposal(key, stored[key], record) for key, record in made.items()), *finds]


def proposed_above(project: Project, score: float) -> list[Key]:
    """The objects that `accept_above` would accept."""
    outlined = any(map(is_closed, project.landmarks.scheme.curves))
    summaries = ((key, project.summary(key)) for key in project.keys)
    return [
        key
        for key, s in summaries
        if s.status is Status.PROPOSED and s.corrections is not None and (s.score or 0) >= score
        if not (key.object and project.record(key).unexpected)
        if not (outlined and crossed_outlines(project.record(key), project.landmarks))
    ]


def crossed_outlines(record: Record, landmarks: LandmarkSet) -> list[str]:
    """The names of an object's closed curves that cross themselves, and so have no area."""
    shape, curves = record.shape(landmarks.ids), landmarks.scheme.curves_by_name
    return [name for name, run in curves.items() if is_closed(run) and crossing(shape[list(run)]) is not None]


def accept_above(project: Project, score: float) -> int:
    """Accept in bulk the proposals that score at least `score`. They never train the model.

    A score is the chance that the object was found rightly. Proposals with a score of another kind, from
    release 0.1.0 or another program, are left until `fit_all` has scored them again. Those with an
    outline that crosses itself are left for a person to mend.

    Parameters
    ----------
    project : Project
    score : float
        From 0 to 1.

    Returns
    -------
    int
        How many were accepted. `fit_all` has an example.
    """
    with project.transaction():
        return set_status(project, proposed_above(project, score), Status.ACCEPTED)


def set_status(project: Project, keys: Iterable[Key], status: Status) -> int:
    """Accept in bulk, reject or skip objects.

    Only proposals are accepted. They and what was accepted in bulk can be rejected, and all that is not
    confirmed can be skipped.

    Parameters
    ----------
    project : Project
    keys : iterable of Key
    status : Status
        `Status.ACCEPTED`, `Status.NO_OBJECT` or `Status.SKIPPED`. Any other raises ValueError.

    Returns
    -------
    int
        How many were changed.
    """
    if status not in _STATUS_CHANGES:
        raise ValueError("Many objects at once can only be accepted in bulk, rejected or skipped.")
    title, allowed = _STATUS_CHANGES[status]
    with project.transaction():
        chosen = [key for key in keys if project.summary(key).status in allowed]
        _update(project, title.format(len(chosen)), chosen, status=status)
    return len(chosen)


def set_details(project: Project, keys: Iterable[Key], **details: str | None) -> None:
    """Set the specimen ID or the group of objects.

    Parameters
    ----------
    project : Project
    keys : iterable of Key
    **details : str or None
        `specimen`, `group` or both. None or blank text removes one. Any other name raises ValueError.
    """
    if unknown := details.keys() - {"specimen", "group"}:
        raise ValueError(f"An object has a specimen and a group, but no {unknown.pop()}.")
    tidy = {name: (value or "").strip() or None for name, value in details.items()}
    _update(project, f"set the {' and '.join(details)}", list(keys), **tidy)


def set_scale(
    project: Project, keys: Iterable[Key], ends: ArrayLike, length: float, unit: str, overwrite: bool = False
) -> float:
    """Set the scale of the images of `keys` from two marks on a ruler.

    Parameters
    ----------
    project : Project
    keys : iterable of Key
    ends : (2, 2) array_like
        The marks, as (row, column).
    length : float
        The distance between them, in `unit`.
    unit : str
    overwrite : bool, optional
        Whether to replace the scales that some of several images have, their own or their files'. Otherwise
        those are kept, with a warning. A single image's is always replaced.

    Returns
    -------
    float
        Units per pixel. Where the first image's pixels are not square, that is a pixel's width.

    Raises
    ------
    ValueError
        If the marks are less than a pixel apart, or `length` is not above zero.
    """
    keys = list(keys)
    info = readable_info(project.source(keys[0])) if keys else None
    pixels = math.dist(*np.multiply(ends, (info.aspect if info else 1, 1)))
    if not pixels >= 1:
        raise ValueError("The two ends of the ruler are in the same place. Click two marks far apart.")
    if not 0 < length < math.inf:
        raise ValueError(f"The length between the marks must be above zero, not {length}.")
    images = {key.image for key in keys}
    objects = [key for key in project.keys if key.image in images]
    if len(images) > 1 and not overwrite and (kept := with_scale(project, objects)):
        warnings.warn(
            f"Kept the scale of {listing(kept, 3)}. To replace it, give overwrite=True.", stacklevel=2
        )
        images -= {key.image for key in kept}
        objects = [key for key in objects if key.image in images]
    _update(project, "set the scale", objects, scale=length / pixels, unit=unit.strip() or None)
    return length / pixels


def with_scale(project: Project, keys: Sequence[Key]) -> list[Key]:
    """Those of `keys` that have a scale, from a person or from the image's file."""
    stated = cache(lambda path: pixel_width(None, None, readable_info(project.folder / path))[0])
    return [
        key for key in with_progress(keys, "Reading scales") if project.record(key).scale or stated(key.path)
    ]


def keep_labels(project: Project, keys: Iterable[Key]) -> int:
    """Say that labels which are to check are right on their changed images, as after a change of contrast.

    Parameters
    ----------
    project : Project
    keys : iterable of Key
        Those that are to check get back the status that they had, and any others are ignored.

    Returns
    -------
    int
        How many were changed.
    """
    with project.transaction():
        stored = {key: project.record(key) for key in keys if project.summary(key).status is Status.TO_CHECK}
        records = {
            key: replace(record, status=record.former_status or Status.IN_PROGRESS, former_status=None)
            for key, record in stored.items()
            if record is not DAMAGED
        }
        if records:
            project.commit(f"keep the labels of {len(records)}", records)
    return len(records)


def _update(project: Project, title: str, keys: list[Key], **fields: Any) -> None:
    with project.transaction():
        stored = ((key, project.record(key)) for key in with_progress(keys, "Reading labels"))
        if records := {key: replace(record, **fields) for key, record in stored if record is not DAMAGED}:
            project.commit(title, records)
