"""The objects of the current image: their tags, which one a click is on, and their commands."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtWidgets import QWidget

from napari_aam.core.arrays import Array
from napari_aam.core.layout import Footprints
from napari_aam.core.verdicts import FAIR_SCORE, score_figure
from napari_aam.gui import style
from napari_aam.gui.label import dialogs
from napari_aam.gui.label.keys import Command
from napari_aam.gui.tags import TAG, tag_position, tag_style, tag_text
from napari_aam.labelling.session import Session
from napari_aam.project.records import FINISHED, Key, Record, Status

_REMARKS = {Status.CONFIRMED: "ok", Status.ACCEPTED: "bulk", Status.SKIPPED: "skip", Status.TO_CHECK: "?"}


def shown_objects(session: Session) -> dict[Key, Record]:
    """The objects of the current image that have a point, less any others that were rejected."""
    if session.pixels is None:
        return {}
    return {
        key: record
        for key, record in session.project.records_in(session.key).items()
        if np.isfinite(record.shape(session.landmarks.ids)).any()
        and (key == session.key or record.status is not Status.NO_OBJECT)
    }


def tags(session: Session, objects: Mapping[Key, Record]) -> dict[str, Any]:
    """The properties of a Points layer that numbers `objects`. A lone first object needs no number."""
    if not any(key.object for key in objects):
        return {}
    shapes = {key: record.shape(session.landmarks.ids) for key, record in objects.items()}
    texts = [tag_text(key.object, _remark(record), len(objects)) for key, record in objects.items()]
    return {
        "data": np.array([tag_position(shape, key == session.key) for key, shape in shapes.items()]),
        "features": {TAG: np.array(texts, object)},
        **tag_style(list(shapes.values())),
        "face_color": [style.MARKED if key == session.key else _colour(one) for key, one in objects.items()],
    }


def object_at(shapes: Mapping[Key, Array], position: Array) -> Key | None:
    """The object that covers `position`, or of several the one whose middle is nearest."""
    if not shapes:
        return None
    distances = Footprints.of(np.array(list(shapes.values()))).distances(np.array([complex(*position)]))[:, 0]
    return list(shapes)[distances.argmin()] if distances.min() < 1 else None


def object_commands(session: Session, parent: QWidget) -> list[Command]:
    def ask_number() -> None:
        text = dialogs.ask_text(parent, "Exchange numbers", "With object")
        if text is not None:
            if not text.strip().isdecimal():
                raise ValueError(f"An object's number is a whole number, such as 2, and not {text!r}.")
            session.objects.set_number(int(text))

    return [
        Command("Reject: this is no object", session.reject, ("J",)),
        Command("Number the objects in reading order", session.objects.renumber),
        Command("Exchange numbers with another object…", ask_number),
    ]


def count_commands(session: Session) -> list[Command]:
    """The setting of how many objects an image holds, as three entries of which one is ticked."""
    choices = {"as the labels show": None, "one": False, "several": True}
    return [
        Command(
            f"Objects in an image: {name}",
            partial(session.objects.set_several, value),
            is_on=partial(lambda value: session.project.settings.several is value, value),
        )
        for name, value in choices.items()
    ]


def _remark(record: Record) -> str:
    if record.status is Status.NO_OBJECT:
        return "no"
    return _REMARKS.get(record.status) or ("" if record.score is None else score_figure(record.score))


def _colour(record: Record) -> str:
    if record.status in FINISHED:
        return style.LABELLED
    if record.score is None or record.status is Status.SKIPPED:
        return style.NEUTRAL
    return style.WRONG if record.score < FAIR_SCORE else style.FITTED
