"""A folder of images and their labels."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self

from napari_aam.core.files import PathLike
from napari_aam.core.progress import with_progress
from napari_aam.core.words import listing
from napari_aam.images.reading import ImageFile
from napari_aam.project import frames
from napari_aam.project.database import Database
from napari_aam.project.history import History, Reverted
from napari_aam.project.images import ImageIndex, list_paths
from napari_aam.project.landmarks import LandmarkSet
from napari_aam.project.location import has_project, locate, whereabouts
from napari_aam.project.objects import UNLABELLED, ObjectTable
from napari_aam.project.records import Key, Record, Status, Summary
from napari_aam.project.scan import reconcile
from napari_aam.project.settings import ProjectSettings
from napari_aam.project.upkeep import Upkeep


class Project:
    """The labels of a folder of images, with their history, in one SQLite file.

    The file is made if there is none. Any thread may use a project, and so may several programs at once.

    Parameters
    ----------
    folder : str or Path
        Holds the images, stacks and videos, at any depth.
    labeller : str, optional
        A name given to `deal_repeat`. That person has separate labels and history, under the same scheme.
    counting : float, optional
        Seconds to spend counting frames. Files not reached count as one frame until `count_frames`.

    Attributes
    ----------
    landmarks : LandmarkSet
        The scheme, and the id under which each landmark's points are stored.
    images : ImageIndex
    settings : ProjectSettings
    history : History
    notes : list of str
        What has changed in the folder since the project was last open, and the `reminders`.
    revision : int
        Grows with every change to the labels.

    Raises
    ------
    ValueError
        If the folder has no images and no project, or its project file is damaged or too new.
    OSError
        If the project file cannot be written.

    Examples
    --------
    >>> import shutil
    >>> with aam.Project(shutil.copytree("wings/test", "opened")) as project:
    ...     print(project.record(project.keys[0]).status)
    unlabelled
    """

    def __init__(self, folder: PathLike, labeller: str = "", counting: float = math.inf) -> None:
        self.folder, self.labeller, self.revision = Path(folder).resolve(), labeller, 0
        paths, passed_over = list_paths(self.folder)
        if not paths and not has_project(self.folder):
            advice = " ".join(passed_over) or "Choose the folder that holds them."
            raise ValueError(f"There are no images in {self.folder}. {advice}")
        self.file = locate(self.folder, paths)
        self._database = database = Database(self.file)
        self.images, self.settings = ImageIndex(database, self.folder, paths), ProjectSettings(database)
        self._objects = ObjectTable(database, self.images, labeller)
        self._upkeep = Upkeep(database, self.folder)
        try:
            with database.transaction(), database.decoding("the list of images"):
                self.settings.give_id()
                self.notes = reconcile(database, self.folder, paths)
                self.history = History(database, labeller)
                self._load()
                if self.file.parent != self.folder:
                    self.settings.set("folder", str(self.folder))
            database.on_rollback = self._load
            self.notes += self.count_frames(counting)
        except BaseException:
            database.close()
            raise
        self.notes += [*passed_over, *self.reminders(), *whereabouts(self.folder, self.file)]

    def close(self) -> None:
        """Back up the file if it has changed, and close it. Every change is on disk already."""
        self._upkeep.finish()
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __contains__(self, key: Key) -> bool:
        first = key.object == 0 and key in self.images
        return key in self._objects.summaries or (first and not self.labeller)

    @property
    def keys(self) -> list[Key]:
        """Every object of every image, in natural order. A named labeller has just those dealt to them."""
        return self._objects.keys

    def having(self, status: Status) -> list[Key]:
        """The objects that have been given `status`, in no set order.

        Parameters
        ----------
        status : Status
        """
        return self._objects.having(status)

    def reminders(self) -> list[str]:
        """A sentence on the objects that are to check, for as long as there are any."""
        if not (keys := self.images.in_order(self.having(Status.TO_CHECK))):
            return []
        return [
            f"{len(keys)} to check, as the image has changed since it was labelled: {listing(keys, 3)}. "
            "Such labels are left out of training and exports until you accept them in the Label panel."
        ]

    def objects(self, key: Key) -> list[Key]:
        """The objects in the same image as `key`.

        Parameters
        ----------
        key : Key
        """
        return [other for other in self._objects.in_image(key) if other in self]

    def records_in(self, key: Key) -> dict[Key, Record]:
        """The record of each object in the same image as `key`, by number.

        Parameters
        ----------
        key : Key
        """
        return {other: self.record(other) for other in self.objects(key)}

    def source(self, key: Key) -> PathLike:
        """What `read_image` takes to give the pixels of `key`.

        Parameters
        ----------
        key : Key
        """
        path, channel = self.folder / key.path, self.settings.channel
        frame = key.frame if self.images.frame_count(key.path) > 1 else None
        return path if channel is None and frame is None else ImageFile(path, channel, frame)

    def record(self, key: Key) -> Record:
        """The object's points and details, or the record `DAMAGED` if they cannot be read.

        Parameters
        ----------
        key : Key
            One of `keys`, or a further object that is to be added, which has its image's scale and group.
            An image that is not in the folder raises ValueError.
        """
        return self._objects.read(key)

    def summary(self, key: Key) -> Summary:
        """The object's status and score, without reading the file.

        Parameters
        ----------
        key : Key
        """
        return self._objects.summaries.get(key, UNLABELLED)

    def counts(self) -> Counter[tuple[Status, frozenset[int]]]:
        """How many objects there are of each status and set of settled landmarks."""
        return self._objects.counts()

    def labellers(self) -> list[str]:
        """The names that have labels of their own."""
        return self._objects.labellers()

    def require_main(self) -> None:
        """Raise ValueError if these are a named labeller's repeats, and not the main labels."""
        if self.labeller:
            raise ValueError("That cannot be done while labelling blind. Go back to the main labels first.")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Read and write with no other program in between, and write to disk once, at the end."""
        with self._database.transaction():
            self.refresh()
            yield

    def commit(
        self,
        title: str | None,
        records: Mapping[Key, Record | None],
        landmarks: LandmarkSet | None = None,
        extend: int | None = None,
    ) -> int | None:
        """Store changes as one step to undo. A model's proposals go through `ProposalWriter`.

        Parameters
        ----------
        title : str or None
            The step's name. With None, no step is recorded.
        records : mapping of Key to Record or None
            None removes the object.
        landmarks : LandmarkSet, optional
            The new scheme.
        extend : int, optional
            The last step, to be added to, so that long work is saved in parts and undone as one.

        Returns
        -------
        int or None
            The step's number.
        """
        with self.transaction():
            rows, step = list(map(self.images.row_of, records)), None
            if landmarks is not None:
                landmarks = None if landmarks == self.landmarks else landmarks.following(self.landmarks)
            if title is not None:
                self.images.require_unchanged(
                    {key.path for key, new in records.items() if new and new.status is not Status.PROPOSED}
                )
                self._upkeep.before_step(0 if extend else len(rows))
                self._upkeep.edited = True
                before = None if landmarks is None else self.landmarks.to_json()
                step = self.history.add(title, rows, before, extend)
            if landmarks is not None:
                self._write_landmarks(landmarks)
            items = records.items()
            self._objects.write(with_progress(items, "Saving") if len(items) > 1 else items)
            self.revision += 1
        return step

    def change_absent(self, change: Callable[[Record], Record]) -> None:
        """Change the records whose images have gone from the folder too, as part of the last step.

        Parameters
        ----------
        change : callable
            Gives the new record for each.
        """
        with self.transaction():
            records = {row: change(record) for row, record in self._objects.absent().items()}
            if (step := self.history.next(undone=False)) and self.history.join(step.id, records):
                self._objects.write_absent(records)

    def undo(self) -> Reverted | None:
        """Undo the last step. Returns None if there is none."""
        return self._revert(undone=False)

    def redo(self) -> Reverted | None:
        """Redo the step that was undone last. Returns None if there is none."""
        return self._revert(undone=True)

    def refresh(self) -> bool:
        """Load what other programs have written, and say whether there was anything."""
        with self._database.lock:
            changed = self._database.value("PRAGMA data_version") != self._data_version
            if changed:
                self._load()
            return changed

    def rescan(self) -> list[str]:
        """Look for images added, removed or renamed, and say what was found."""
        paths, passed_over = list_paths(self.folder)
        with self.transaction():
            notes = reconcile(self._database, self.folder, paths)
            if notes or self.images.paths != paths:
                self.images.paths = paths
                self._load()
            else:
                self.images.load()
        return notes + self.count_frames() + passed_over

    def follow_files(self, keys: Iterable[Key]) -> list[str]:
        """`rescan` if the file of any of `keys` has changed, as is done before labels are used.

        Parameters
        ----------
        keys : iterable of Key
        """
        return self.rescan() if any(map(self.images.is_touched, {key.path for key in keys})) else []

    def safeguard(self, seconds: float = math.inf) -> None:
        """Make a backup if one is due, and record the labelled images so that they are known if re-encoded.

        A `Session` does this in the background, and `close` does a few seconds of it.

        Parameters
        ----------
        seconds : float, optional
            When to stop. Images not reached are left for the next call.
        """
        self._upkeep.run(seconds)

    def count_frames(self, seconds: float = math.inf) -> list[str]:
        """List each frame of the videos and stacks that are new or have changed, and say what was found.

        Parameters
        ----------
        seconds : float, optional
            When to stop. Files not reached are left for the next call.
        """
        counts, notes = frames.count(self.folder, frames.uncounted(self._database, self.folder), seconds)
        if counts:
            with self.transaction():
                if changed := self.images.store_counts(counts):
                    self._load()
                    notes.append(f"Each frame is an image to label in {listing(changed, 3)}.")
        return notes

    def _load(self) -> None:
        database = self._database
        with database.lock:
            self._data_version = database.value("PRAGMA data_version")
            with database.decoding("the list of images"):
                self.images.load()
                self._objects.load()
            self.landmarks: LandmarkSet = self.settings.read_landmarks()
            self.settings.load()
            self.revision += 1

    def _revert(self, undone: bool) -> Reverted | None:
        with self.transaction():
            if not (step := self.history.next(undone)):
                return None
            self._upkeep.edited = True
            rows = self.history.exchange(step, self.landmarks.to_json())
            with self._database.decoding("the history"):
                landmarks = LandmarkSet.from_json(step.landmarks) if step.landmarks else None
                keys = self.images.keys_of(rows)
            if landmarks is not None:
                self._write_landmarks(landmarks)
            was_confirmed = bool(keys) and self.summary(keys[0]).status is Status.CONFIRMED
            if len(keys) > 1 or any(key.object for key in keys):
                self._load()
            else:
                self._objects.summaries.update((key, self.record(key).summary) for key in keys)
                self.revision += 1
            return Reverted.of(step.title, {key: self.summary(key).status for key in keys}, was_confirmed)

    def _write_landmarks(self, landmarks: LandmarkSet) -> None:
        # Proposals are outside the history, so even an undone landmark may have left points under its id.
        self.landmarks = replace(landmarks, next_id=max(landmarks.next_id, self.landmarks.next_id))
        self.settings.write_landmarks(self.landmarks)
