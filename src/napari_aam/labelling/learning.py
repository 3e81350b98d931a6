"""Training on the confirmed objects of a project, and caching the model for the next session."""

import hashlib
import json
import math
import shutil
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from napari_aam.core.arrays import evenly_spaced
from napari_aam.core.files import replace_file
from napari_aam.core.folders import cache_folder, private_folder
from napari_aam.core.labels import Labels
from napari_aam.core.progress import with_progress
from napari_aam.labelling.proposer import SMALLEST_SHAPE, Proposer
from napari_aam.labelling.tasks import Tasks
from napari_aam.model.procrustes import object_size
from napari_aam.project.exchange import training_set
from napari_aam.project.rejections import rejected_shapes
from napari_aam.project.store import Project

EXAMPLES_OF_A_LANDMARK = 3
MOST_TRAINING_IMAGES = 1000
_MOST_KEPT_MODELS = 12
_SECONDS_BETWEEN_SAVES = 20  # Saving a model of a few images takes longer than training it.

# Allocators keep freed memory for the thread that used it, so all training is done by the same one.
_training_thread = ThreadPoolExecutor(1, "napari-aam training")
# Two tasks may ask for a model of the same labels, as Enter and then Fit all do. The second gets the first's.
_trained: WeakValueDictionary[tuple, Any] = WeakValueDictionary()


class Trainer:
    """Retrains `proposer`, one training at a time. `changes` counts the edits since the last."""

    def __init__(self, project: Project, tasks: Tasks, learned: Callable[[list[str]], None]) -> None:
        self.proposer: Proposer | None = None
        self.changes = 0
        self._project, self._tasks, self._learned = project, tasks, learned
        self._again = self._unsaved = False
        self._saved_at = -math.inf
        self._cached = _cache_stamp(project)

    @property
    def busy(self) -> bool:
        return "train" in self._tasks

    def resume(self) -> None:
        """Load the cached model, and retrain if the labels have changed since."""

        def resumed(proposer: Proposer | None) -> None:
            self.adopt(proposer, cached=True)
            self.update(now=True)

        self._tasks.start("train", lambda: cached_model(self._project), resumed)

    def update(self, now: bool = False) -> None:
        """Retrain if `now`, or once a tenth of the labels are new or the landmarks are not the model's."""
        if self._project.labeller:  # Blind repeats get no proposals.
            return
        known = self.proposer
        complete = known and set(self._project.landmarks.ids) == set(known.ids)
        if not now and self.changes < (max(1, known.model.image_count // 10) if known and complete else 1):
            return
        if self.busy:
            self._again = True
            return

        def trained(outcome: tuple[Proposer | None, list[str]]) -> None:
            self.adopt(*outcome)
            if self._again:
                self.update(now=True)

        self.changes, self._again = 0, False
        self._tasks.start("train", lambda: learn(self._project, known), trained)

    def follow_cache(self) -> None:
        """Switch to a model that another program has cached for the project, as `fit --project` does."""
        stamp = _cache_stamp(self._project)
        if stamp == self._cached or "keep" in self._tasks or self._project.labeller:
            return

        def loaded(proposer: Proposer | None) -> None:
            # One with a digest was trained by another window, on labels that this one sees too.
            if proposer and not proposer.digest and set(proposer.ids) <= set(self._project.landmarks.ids):
                self._tasks.cancel("train")
                self.adopt(proposer, ["Now using the model of napari-aam fit."], cached=True)

        self._cached = stamp
        self._tasks.start("take", lambda: cached_model(self._project), loaded)

    def use(self, proposer: Proposer) -> None:
        """Switch to a model from elsewhere."""
        self._tasks.cancel("train")
        self.adopt(proposer)

    def adopt(self, proposer: Proposer | None, notes: Sequence[str] = (), cached: bool = False) -> None:
        if proposer is not self.proposer:
            self.proposer = proposer
            self._learned(list(notes))
            self._unsaved = not cached
            due = time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES
            # Saving first learns the parts for robust fits, which the next proposal should not wait for.
            if proposer and not cached and (due or not proposer.digest):
                self._unsaved, self._saved_at = False, time.monotonic()
                self._tasks.start("keep", lambda: cache_model(self._project, proposer), self._kept)

    def close(self) -> None:
        """Cache the model, if it came too soon after the last to be cached then."""
        # A model that a command has left in the cache meanwhile must stay.
        if self.proposer and self._unsaved and self._cached == _cache_stamp(self._project):
            self._unsaved = False
            cache_model(self._project, self.proposer)

    def _kept(self, _: None) -> None:
        self._cached = _cache_stamp(self._project)


def learn(project: Project, known: Proposer | None = None) -> tuple[Proposer | None, list[str]]:
    """A model of the confirmed objects, and a sentence for each that had to be left out.

    That is `known` itself if the labels are those it learned from, or if it came from elsewhere
    and has seen more images. With too little to learn from there is no model.
    """
    landmarks, keys, labels = training_set(project)
    shapes = labels.shapes
    if known and not known.digest and known.model.image_count >= len(keys):
        return known, []
    seen = np.isfinite(shapes[..., 0]).sum(axis=0)
    columns = np.flatnonzero(seen >= np.clip((len(keys) + 1) // 2, 1, EXAMPLES_OF_A_LANDMARK))
    if len(columns) < 2:
        return None, []
    landmarks, shapes = landmarks.selected(columns.tolist()), shapes[:, columns]
    rows = [row for row, shape in enumerate(shapes) if object_size(shape) >= SMALLEST_SHAPE]
    notes = [
        f"{keys[row]} is left out of training: its points are all in one place."
        for row in {*range(len(keys))} - {*rows}
    ]
    notes += labels.notes
    rows = evenly_spaced(rows, MOST_TRAINING_IMAGES)
    keys, shapes = [keys[row] for row in rows], shapes[rows]
    contents = [project.images.content(key.path) for key in keys]
    facts = (keys, contents, landmarks.to_json(), project.settings.channel)
    rejected, several = rejected_shapes(project, landmarks.ids), project.settings.several
    teaching = repr((several, {key: shape.tolist() for key, shape in rejected.items()})).encode()
    teaching *= bool(rejected) or several is not None  # So that models cached without either stay valid.
    digest = hashlib.sha256(repr(facts).encode() + shapes.tobytes() + teaching).hexdigest()[:16]
    if known and known.digest == digest:
        return known, []
    images, names = [project.source(key) for key in keys], [f"“{key}”" for key in keys]
    examples = Labels(images, shapes, landmarks.scheme, {"name": names})
    false_finds = [(project.source(key), shape) for key, shape in rejected.items()]
    while len(examples):
        try:
            lesson = (project.file, digest, len(examples), len(false_finds))
            training = partial(_train_once, lesson, examples, several=several, rejected=false_finds)
            model = _training_thread.submit(copy_context().run, training).result()
        except (ValueError, OSError) as failure:
            # One bad image must not keep all the others from being learned.
            if not (problems := _unusable(examples)):
                if not false_finds:
                    raise
                notes.append(f"The rejected objects are left out of training. {failure}")
                false_finds = []
            notes += [f"{keys[row]} is left out of training. {error}" for row, error in problems.items()]
            rows = [row for row in range(len(keys)) if row not in problems]
            keys, examples = [keys[row] for row in rows], examples.select(rows)
        else:
            return Proposer(model, landmarks.ids, digest), notes
    return None, notes


def _train_once(lesson: tuple, examples: Labels, **options: Any) -> Any:
    if (model := _trained.get(lesson)) is None:
        model = _trained[lesson] = train_model(examples, **options)
    return model


def train_model(examples: Labels, rejected: Sequence[tuple[Any, Any]] = (), **options: Any) -> Any:
    # Imported here, in the worker, because loading the compiler would hold up the window.
    from napari_aam.aam.train import train
    from napari_aam.images.reduced import kept_files
    from napari_aam.training.recipe import finest_size

    finest = finest_size(np.inf)
    images = kept_files(zip(examples.images, examples.shapes, strict=True), finest)
    rejected = list(zip(kept_files(rejected, finest), (shape for _, shape in rejected), strict=True))
    names = examples.column("name")
    return train(images, examples.shapes, scheme=examples.scheme, names=names, rejected=rejected, **options)


def _unusable(examples: Labels) -> dict[int, Exception]:
    """The error of each row whose image cannot be read, or does not contain its points."""
    from napari_aam.training.examples import open_example

    problems: dict[int, Exception] = {}
    for row in with_progress(range(len(examples)), "Checking images"):
        try:
            open_example(examples, row)
        except (ValueError, OSError) as error:
            problems[row] = error
    return problems


def cache_model(project: Project, proposer: Proposer) -> None:
    """Put the model in the user's cache. It can always be trained again, so failing to is no error."""
    with suppress(OSError):
        folder = private_folder(_cache_folder(project))
        file = folder / f"{proposer.digest or 'given'}.aam"
        proposer.model.save(file, warn=False)
        replace_file(folder / "model.json", json.dumps([file.name, proposer.ids, proposer.digest]).encode())
        for private in (file, folder / "model.json"):
            private.chmod(0o600)
        for old in set(folder.glob("*.aam")) - {file}:
            old.unlink()
        newest_first = sorted(folder.parent.iterdir(), key=lambda path: -path.stat().st_mtime)
        for old in newest_first[_MOST_KEPT_MODELS:]:
            shutil.rmtree(old)


def cached_model(project: Project) -> Proposer | None:
    """The model that `cache_model` last saved for this project, if it is still there."""
    with suppress(ValueError, OSError):
        folder = _cache_folder(project)
        name, ids, digest = json.loads((folder / "model.json").read_bytes())
        from napari_aam.aam.model import load_model

        return Proposer(load_model(folder / name), tuple(ids), digest)
    return None


def _cache_stamp(project: Project) -> int | None:
    with suppress(OSError):
        return (_cache_folder(project) / "model.json").stat().st_mtime_ns
    return None


def _cache_folder(project: Project) -> Path:
    # Copies of a project share its id but may diverge, so the path is part of the name.
    name = hashlib.sha256(repr((project.settings.get("id"), project.file)).encode()).hexdigest()[:16]
    return cache_folder() / "models" / name
