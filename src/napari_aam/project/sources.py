"""The labels to train on, wherever they are kept."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_aam.core.files import PathLike
from napari_aam.core.labels import Labels
from napari_aam.formats.importer import SomeMisplaced
from napari_aam.formats.reading import read_landmarks
from napari_aam.project.exchange import listed_points, training_labels
from napari_aam.project.location import has_project
from napari_aam.project.records import Status
from napari_aam.project.store import Project

_UNCONFIRMED = frozenset(Status) - {Status.CONFIRMED}


def read_training_labels(path: PathLike, auditing: bool = False, **options: Any) -> Labels:
    """What a person has confirmed in a project's folder, or else in annotation files.

    `options` are those of `read_landmarks`, and giving one chooses the files. Notes say what was left out.
    Labels for `auditing` are read even if some are misplaced, since the audit can repair those.
    """
    if has_project(path) and not options:
        with Project(path) as project:
            labels = training_labels(project)
            # Annotation files beside changed images are as stale as the labels that came from them.
            if not len(labels) and (reminders := project.reminders()):
                raise ValueError(" ".join([f"{path} has nothing to train on.", *reminders]))
        if len(labels):
            notes = dict.fromkeys([*project.notes, *labels.notes])
            return replace(labels, notes=(f"Using the confirmed images of the project in {path}.", *notes))
    try:
        labels = read_landmarks(path, **options)
    except SomeMisplaced as error:
        if not auditing:
            raise
        labels = replace(error.labels, notes=(*error.labels.notes, error.brief))
    return only_confirmed(labels, str(path))


def only_confirmed(labels: Labels, origin: str) -> Labels:
    """`labels` without what no person has checked, and without rows that have no image or no points."""
    shapes = labels.shapes.copy()
    shapes[listed_points(labels, "unchecked_points")] = np.nan
    statuses = [str(status).strip().lower() for status in labels.column("status")]
    reasons = {
        "have no image": np.isin(np.arange(len(labels)), labels.unmatched),
        "are not confirmed by a person": np.array([status in _UNCONFIRMED for status in statuses], bool),
        "have no points": np.isnan(shapes).all(axis=(1, 2)),
    }
    kept, notes = np.ones(len(labels), bool), []
    for reason, rows in reasons.items():
        if dropped := np.flatnonzero(rows & kept).tolist():
            first = Path(str(labels.images[dropped[0]])).name
            notes.append(f"Left out {len(dropped)} of {len(labels)} that {reason}, such as {first}.")
        kept &= ~rows
    if not kept.any():
        raise ValueError(" ".join([f"{origin} has nothing to train on.", *notes]))
    return replace(labels, shapes=shapes, notes=(*labels.notes, *notes)).select(np.flatnonzero(kept).tolist())
