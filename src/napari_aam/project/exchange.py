"""Labels into and out of a project."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.counting import are_object_numbers, repeat_numbers
from napari_aam.core.files import PathLike, in_real_folders
from napari_aam.core.labels import Labels
from napari_aam.core.progress import with_progress
from napari_aam.core.words import listing
from napari_aam.images.reading import ImageFile, pixel_width, readable_info
from napari_aam.model.hands import other_hand
from napari_aam.project.landmarks import LandmarkSet
from napari_aam.project.pairing import landmark_ids, paired_objects
from napari_aam.project.records import DAMAGED, FINISHED, UNTOUCHED, Key, Origin, Point, Record, Status
from napari_aam.project.store import Project

_DETAILS = {"id": "specimen", "group": "group", "scale": "scale", "unit": "unit"}
# The other columns that an import takes in, or that an export works out again.
_RENEWED_COLUMNS = {
    *("frame", "object", "status", "score", "verdict", "corrections", "mirrored", "failed", "uncertainty"),
    *("model_points", "unchecked_points", "pixel_aspect"),
}
_HIGHEST_OBJECT_NUMBER = 1_000_000  # A column "object" that goes higher holds something other than counts.


def to_labels(project: Project, statuses: Collection[Status] = FINISHED) -> Labels:
    """A project's labels, for `write_landmarks` or `train`.

    A point that the model has added to a confirmed object is a proposal, and is left out unless
    proposals are asked for.

    Parameters
    ----------
    project : Project
    statuses : collection of Status, optional
        Which objects to take, of those that have points. By default, the confirmed and the bulk-accepted.

    Returns
    -------
    Labels
        With shapes (objects, landmarks, 2). Two columns name, for each object, the landmarks that the model
        placed ("model_points") and those of them that no person has looked at ("unchecked_points").
        A confirmed object has the "score" 1, whatever the model made of it. If any image has several objects,
        the column "object" has each one's number, from 1, which does not depend on what else is taken.
        An object whose stored record is damaged is left out, with a note.

    Examples
    --------
    >>> import shutil
    >>> from napari_aam.project.exchange import import_labels, to_labels
    >>> folder = shutil.copytree("wings/test", "exported")
    >>> with aam.Project(folder) as project:
    ...     notes = import_labels(project, aam.read_landmarks(folder))
    ...     to_labels(project).column("status")[0]
    'confirmed'
    """
    project.follow_files(project.keys)
    landmarks = project.landmarks
    chosen = [key for key in project.keys if project.summary(key).status in statuses]
    records, notes = _read(project, with_progress(chosen, "Reading labels"))
    records = {
        key: record for key, record in records.items() if not record.points.keys().isdisjoint(landmarks.ids)
    }
    if Status.PROPOSED not in statuses:
        checked = {key: _without_proposals(record) for key, record in records.items()}
        if cut := [key for key in records if len(checked[key].points) < len(records[key].points)]:
            notes += (f"Points that are only proposed are left out of {len(cut)}: {listing(cut, 3)}.",)
        records = checked
    records = {key: _with_stated_scale(record, project.source(key)) for key, record in records.items()}
    shapes = np.array([record.shape(landmarks.ids) for record in records.values()])
    shapes = shapes.reshape(len(records), len(landmarks), 2)
    columns = _details(records.values()) | {
        "status": [record.status.value for record in records.values()],
        "mirrored": (other_hand(shapes) & (not landmarks.scheme.one_hand)).tolist(),
        **_judgements(records.values()),
        "model_points": [_model_points(record, landmarks) for record in records.values()],
        "unchecked_points": [_model_points(record, landmarks, unchecked=True) for record in records.values()],
    }
    if any(key.object for key in project.keys if project.summary(key).status in {*FINISHED, *statuses}):
        columns["object"] = [key.object + 1 for key in records]
    images = [project.source(key) for key in records]
    uncertainty = np.array([record.uncertainty(landmarks.ids) for record in records.values()])
    return Labels(images, shapes, landmarks.scheme, columns, notes=notes, uncertainty=uncertainty)


def _listed_landmarks(cell: object, names: Sequence[str]) -> Sequence[str]:
    """Those of `names` that a cell of the column "model_points" or "unchecked_points" lists."""
    return names if cell == "all" else str(cell or "").split("; ")


def listed_points(labels: Labels, column: str) -> Array:
    """Which points (objects, landmarks) the `column` "model_points" or "unchecked_points" lists."""
    rows = [np.isin(labels.names, _listed_landmarks(cell, labels.names)) for cell in labels.column(column)]
    return np.array(rows, bool).reshape(labels.shapes.shape[:2])


def placed_by_model(labels: Labels) -> Array:
    """Which points (objects, landmarks) are where a model put them."""
    return listed_points(labels, "model_points") & np.isfinite(labels.shapes[..., 0])


def _model_points(record: Record, landmarks: LandmarkSet, unchecked: bool = False) -> str | None:
    """A cell that lists the points that a model placed, or only those that no person has looked at."""
    points = zip(landmarks.names, map(record.points.get, landmarks.ids), strict=True)
    names = [n for n, p in points if p and p.origin is Origin.MODEL and not (unchecked and p.pinned)]
    return "all" if len(names) == len(landmarks) else "; ".join(names) or None


def _judgements(records: Collection[Record]) -> dict[str, list[Any]]:
    """The columns that say how far to trust each object. A person's word outweighs the model's."""
    confirmed = Record(score=1.0)
    judged = [confirmed if record.status is Status.CONFIRMED else record for record in records]
    return {
        "score": [record.score for record in judged],
        "verdict": [record.verdict or None for record in judged],
        "corrections": [record.corrections for record in judged],
    }


def _read(project: Project, keys: Iterable[Key]) -> tuple[dict[Key, Record], tuple[str, ...]]:
    """The records that can be read, and notes on any others and on those that are to check."""
    records = {key: project.record(key) for key in keys}
    damaged = [key for key, record in records.items() if record is DAMAGED]
    notes = (
        (f"Left out, as their labels are damaged in {project.file.name}: {listing(damaged, 3)}.",)
        if damaged
        else ()
    )
    readable = {key: record for key, record in records.items() if record is not DAMAGED}
    return readable, (*notes, *project.reminders())


def _details(records: Collection[Record]) -> dict[str, Sequence[Any]]:
    return {column: [getattr(record, field) for record in records] for column, field in _DETAILS.items()}


def _without_proposals(record: Record) -> Record:
    if record.status is not Status.CONFIRMED:
        return record
    return replace(record, points={id: point for id, point in record.points.items() if point.pinned})


def _with_stated_scale(record: Record, source: PathLike) -> Record:
    """Where a person has set no scale, the image's own tags may give one."""
    scale, unit = pixel_width(record.scale, record.unit, None if record.scale else readable_info(source))
    return replace(record, scale=scale, unit=unit)


def training_set(project: Project) -> tuple[LandmarkSet, list[Key], Labels]:
    """The scheme, the confirmed objects, and their labels with just the points that a person has seen."""
    project.follow_files(project.having(Status.CONFIRMED))
    landmarks = project.landmarks
    confirmed = set(project.having(Status.CONFIRMED))
    read, notes = _read(project, (key for key in project.keys if key in confirmed))
    keys, records = list(read), read.values()
    shapes = np.array([record.shape(landmarks.ids, pinned_only=True) for record in records])
    columns = _details(records) | {"model_points": [_model_points(record, landmarks) for record in records]}
    if any(key.object for key in keys):
        columns["object"] = [key.object + 1 for key in keys]
    labels = Labels([project.source(key) for key in keys], shapes, landmarks.scheme, columns, notes=notes)
    usable = np.flatnonzero(np.isfinite(labels.shapes[..., 0]).sum(axis=1) >= 2).tolist()
    return landmarks, [keys[row] for row in usable], labels.select(usable)


def training_labels(project: Project) -> Labels:
    return training_set(project)[2]


def clashes(project: Project, labels: Labels) -> list[Key]:
    """The objects in `labels` on which a person has already worked."""
    keys = keys_of(project, labels)
    return [key for key in keys if key and project.summary(key).status not in UNTOUCHED]


def import_labels(project: Project, labels: Labels, overwrite: bool = False) -> list[str]:
    """Store `labels` as one step that can be undone, and return a report of what was imported.

    They count as confirmed unless a "status" column says otherwise. The objects that `clashes`
    lists are left as they are, unless `overwrite`.
    """
    project.follow_files(project.keys)
    project.count_frames()
    keys = keys_of(project, labels)
    outside = [Path(image).name for image, key in zip(labels.images, keys, strict=True) if not key]
    if not any(keys):
        raise ValueError(f"None of these labels is for an image in {project.folder}: {listing(outside, 3)}.")
    with project.transaction():
        kept = [] if overwrite else clashes(project, labels)
        landmarks, ids = landmark_ids(project, labels, keys)
        added = landmarks.names[len(project.landmarks) :] if len(project.landmarks) else ()
        skipped = set(kept)
        records = {
            key: _imported(project.record(key), labels, row, ids)
            for row, key in enumerate(with_progress(keys, "Importing"))
            if key and key not in skipped
        }
        project.commit("import", records, landmarks)
    outcomes: dict[str, Sequence] = {
        "Kept as they were": kept,
        "Not in the folder": outside,
        "New landmarks": added,
        "Columns that a project does not keep": [
            name for name in labels.columns if name not in {*_DETAILS, *_RENEWED_COLUMNS}
        ],
        "Left out, as those landmarks have been removed": [
            f"point {place}" for place, id in enumerate(ids, 1) if id not in landmarks.ids
        ],
    }
    notes = [f"{what}: {listing(items, 3)}." for what, items in outcomes.items() if items]
    return [f"Imported {len(records)} of {len(labels)}.", *notes]


def keys_of(project: Project, labels: Labels) -> list[Key | None]:
    """The object that each row of `labels` is, or None where its image is not in the project."""
    keys: list[Key | None] = []
    sources = list(map(ImageFile, labels.images))
    for path, source, stated in zip(in_real_folders(sources), sources, labels.column("frame"), strict=True):
        frame = source.frame or stated
        inside = path.is_relative_to(project.folder)
        first = Key(path.relative_to(project.folder).as_posix(), int(frame or 0)) if inside else None
        keys.append(first if first and first in project else None)
    numbers = list(repeat_numbers(keys))
    given = labels.column("object")
    places = [key or row for row, key in enumerate(keys)]
    is_numbered = are_object_numbers(places, given) and max(given, default=0) <= _HIGHEST_OBJECT_NUMBER
    crowded: dict[Key, list[int]] = {key.first: [] for key in project.keys if key.object}
    if is_numbered:
        crowded |= {key: [] for key, number in zip(keys, given, strict=True) if key and number > 1}
    for row, key in enumerate(keys):
        if key in crowded:
            crowded[key].append(row)
    for key, rows in crowded.items():
        wanted = [given[row] - 1 for row in rows] if is_numbered else []
        paired = paired_objects(project, key, labels.shapes[rows], wanted) if rows else []
        for row, number in zip(rows, paired, strict=True):
            numbers[row] = number
    return [key and key._replace(object=number) for key, number in zip(keys, numbers, strict=True)]


def nearest_object(project: Project, label: Labels) -> Key | None:
    """The object with points that is nearest to the one row of `label` in its image."""
    [first] = keys_of(project, label)
    keys = [key for key in project.objects(first) if project.record(key).points] if first else []
    if not keys:
        return None
    shape = label.to_scheme(project.landmarks.scheme).shapes[0]
    return min(keys, key=lambda key: np.nansum(abs(project.record(key).shape(project.landmarks.ids) - shape)))


def _imported(old: Record, labels: Labels, row: int, ids: Sequence[int]) -> Record:
    known = {name: column[row] for name, column in labels.columns.items() if column[row] not in (None, "")}
    stated = str(known.get("status", "")).strip().lower()
    status = Status(stated) if stated in set(Status) else Status.CONFIRMED
    shape = labels.shapes[row]
    if not np.isfinite(shape).any() and status in FINISHED:
        status = Status.UNLABELLED

    def listed(column: str) -> Sequence[str]:
        return _listed_landmarks(known.get(column), labels.names)

    unchecked = labels.names if status in (Status.PROPOSED, Status.ACCEPTED) else listed("unchecked_points")
    modelled = {*listed("model_points"), *unchecked}
    points = []
    for id, name, (r, c) in zip(ids, labels.names, shape.tolist(), strict=True):
        if math.isfinite(r + c):
            origin = Origin.MODEL if name in modelled else Origin.IMPORT
            points.append((id, Point(r, c, origin, pinned=name not in unchecked)))
        elif status in FINISHED:
            points.append((id, Point(math.nan, math.nan, Origin.IMPORT)))
    details: dict[str, Any] = {
        field: (float if field == "scale" else str)(known[column])
        for column, field in _DETAILS.items()
        if column in known
    }
    if details.get("scale", old.scale) != old.scale:
        details.setdefault("unit", None)  # The old scale's unit says nothing of this one's.
    score = float(known["score"]) if "score" in known else None
    corrections = float(known["corrections"]) if "corrections" in known else None
    # A person chose the model that made these. A huge `trained_on` keeps ours from replacing them unasked.
    return replace(
        old.with_points(points),
        status=status,
        score=score,
        verdict="" if corrections is None else str(known.get("verdict", "")),
        corrections=corrections,
        mirrored=status is not Status.CONFIRMED and known.get("mirrored") is True,
        model="",
        tracked=False,
        trained_on=10**9,
        **details,
    )
