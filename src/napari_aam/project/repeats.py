"""Labelling some images again, under a name, without sight of the first labels."""

import hashlib
from collections import Counter

from napari_aam.core.files import PathLike
from napari_aam.core.labels import Labels
from napari_aam.project.database import has_project
from napari_aam.project.exchange import training_labels, training_set
from napari_aam.project.records import Record
from napari_aam.project.store import Project

_LONGEST_NAME = 40


def deal_repeat(folder: PathLike, name: str, count: int = 10) -> str:
    """Give `name` `count` random confirmed images to label again, and return the name as it is stored.

    Everyone gets the same images, so that people can be compared. Dealing again keeps what has been done,
    and only adds images. `Project(folder, name)` then holds just those.
    """
    name = " ".join(name.split())
    if not 0 < len(name) <= _LONGEST_NAME:
        raise ValueError(
            f"Give the name of the person who labels again, in up to {_LONGEST_NAME} characters."
        )
    if count < 1:
        raise ValueError(f"At least one image must be labelled again, not {count}.")
    if not has_project(folder):
        raise ValueError(f"There is no project in {folder}. Open the labels in the Label panel first.")
    with Project(folder) as project:
        # With several objects in an image, nobody could tell unaided which one is meant.
        objects, seed = Counter(key.image for key in project.keys), project.setting("id")
        keys = [key for key in training_set(project)[1] if objects[key.image] == 1]
        names = {known.casefold(): known for known in project.labellers()}
        dealt = {key for known in names.values() for key in _dealt(folder, known)}
    if not keys:
        raise ValueError("There is no confirmed image with a single object to label again.")
    name = names.get(name.casefold(), name)
    with Project(folder, name) as repeat:
        own = set(repeat.keys)
        keys.sort(key=lambda key: (key not in dealt, hashlib.sha256(repr((seed, key)).encode()).digest()))
        fresh = [key for key in keys if key not in own][: max(count - len(own), 0)]
        repeat.commit(None, dict.fromkeys(fresh, Record()))
    return name


def read_repeats(folder: PathLike) -> dict[str, Labels]:
    """What each person has labelled again and accepted in the project of `folder`, if it has one."""
    if not has_project(folder):
        return {}
    with Project(folder) as project:
        names = project.labellers()
    repeats = {}
    for name in names:
        with Project(folder, name) as repeat:
            repeats[name] = training_labels(repeat)
    return {name: labels for name, labels in repeats.items() if len(labels)}


def _dealt(folder: PathLike, name: str) -> list:
    with Project(folder, name) as repeat:
        return repeat.keys
