"""A project's table of settings: its id, its scheme, and preferences that are kept outside its history."""

import json
import uuid
from collections.abc import Callable
from typing import Any

from napari_aam.project.database import MALFORMED, Database
from napari_aam.project.landmarks import LandmarkSet


class ProjectSettings:
    """JSON values by name. `channel` is the one that is shown and trained on, or None for all.

    `several` is whether an image holds several objects, or None if the labels are to show that.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self.channel: int | None = None
        self.several: bool | None = None

    def load(self) -> None:
        self.channel = self.get("channel", int)
        self.several = self.get("several", {True: True, False: False}.get)

    def give_id(self) -> None:
        """Store the "id" by which the project is known wherever it is moved, unless it has one."""
        self._database.run("INSERT OR IGNORE INTO settings VALUES ('id', ?)", json.dumps(uuid.uuid4().hex))

    def read_landmarks(self) -> LandmarkSet:
        """Unlike a preference, a scheme that is malformed is damage to the project."""
        with self._database.decoding("the scheme"):
            text = self._database.value("SELECT value FROM settings WHERE name = 'slots'")
            return LandmarkSet() if text is None else LandmarkSet.from_json(text)

    def write_landmarks(self, landmarks: LandmarkSet) -> None:
        self._database.run("REPLACE INTO settings VALUES ('slots', ?)", landmarks.to_json())

    def get(self, name: str, parse: Callable[[Any], Any] = lambda value: value, default: Any = None) -> Any:
        """`parse` of the stored value, or `default` if there is none or it is malformed."""
        try:
            return parse(json.loads(self._database.value("SELECT value FROM settings WHERE name = ?", name)))
        except MALFORMED:
            return default

    def set(self, name: str, value: Any) -> None:
        with self._database.transaction():
            self._database.run("REPLACE INTO settings VALUES (?, ?)", name, json.dumps(value))
            self.load()
