"""The results of a batch so far: a landmark table that grows, and from which a later run resumes."""

import csv
import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from napari_aam.aam.summary import FitSummary
from napari_aam.batch.inputs import Target
from napari_aam.batch.many import Objects
from napari_aam.core.files import size_and_time
from napari_aam.core.scheme import Scheme
from napari_aam.formats.headings import ORIGIN, TOP_LEFT
from napari_aam.formats.spreadsheet import write_rows
from napari_aam.project.fingerprints import sampled_digest

_COLUMNS = (
    *("image", "frame", "status", ORIGIN, "input", "object", "objects"),
    *("score", "verdict", "failed", "uncertainty", "mirrored", "corrections"),
)


def file_facts(path: str) -> tuple:
    """What tells a file from another that takes its name.

    Files that were unpacked together may share their size and time. Their inodes would differ, but those
    also change when a drive is mounted again, which must not cost a batch its work.
    """
    return *size_and_time(path), sampled_digest(Path(path))


def input_key(settings: str, target: Target, file: tuple, tracked: bool) -> str:
    """A digest of all that a result depends on, so that an image which has changed is fitted again.

    `file` is the `file_facts` of the target's image.
    """
    image, hints = target.image, [None if hint is None else hint.tolist() for hint in target[1:]]
    facts = settings, os.fspath(image), image.channel, image.frame, file, hints, tracked
    return "#" + hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]


class Journal:
    """`results` are those of earlier runs, by `input_key`, with only their mean uncertainty."""

    def __init__(self, path: Path, scheme: Scheme) -> None:
        self.path = path
        self._header = [*_COLUMNS, *(f"{name}_{axis}" for name in scheme.names for axis in "xy")]
        self.results: dict[str, Objects] = {}
        self._unfinished: Objects = []
        self._no_points = np.full((len(scheme), 2), np.nan)
        self.lines = 0
        with suppress(FileNotFoundError), path.open("r+b") as stream:
            complete = 0
            for line in stream:
                if line.endswith(b"\n"):
                    complete, self.lines = complete + len(line), self.lines + 1
                    with suppress(ValueError, csv.Error):
                        self._parse(line.decode(errors="replace"))
            stream.truncate(complete)  # A kill may have left half a line.

    def add(self, entries: Iterable[tuple[str, Target, Objects]]) -> None:
        """An image has a row for each object, or one with no points if it has none."""
        rows = []
        for key, (image, _, _), objects in entries:
            for number, fit in enumerate(objects or [FitSummary.confirmed(self._no_points)], 1):
                source = os.fspath(image), image.frame, "proposed", TOP_LEFT, key, number, len(objects)
                mean_error = float(fit.uncertainty.mean())
                scores = (
                    fit.score,
                    fit.verdict,
                    fit.failed,
                    mean_error,
                    fit.mirrored,
                    fit.expected_corrections,
                )
                rows.append([*source, *scores, *fit.shape[:, ::-1].ravel().tolist()])
        if rows:
            with self.path.open("ab") as stream:
                text = write_rows(rows if stream.tell() else [self._header, *rows], marked=False)
                stream.write(text.encode(errors="replace"))

    def discard(self) -> None:
        self.results.clear()
        self.path.unlink(missing_ok=True)

    def _parse(self, line: str) -> None:
        """Read one row. An image counts only once all its rows are read, since a kill may have cut them."""
        cells = next(csv.reader([line]))
        _, _, _, _, key, number, count, score, verdict, failed, mean_error, mirrored, corrections, *xy = cells
        if len(cells) != len(self._header):
            return
        if number == "1":
            self._unfinished = []
        if int(count):
            shape, uncertainty = np.array(xy, float).reshape(-1, 2)[:, ::-1], np.array([float(mean_error)])
            flags = failed == "True", mirrored == "True"
            self._unfinished.append(
                FitSummary(shape, uncertainty, float(score), verdict, *flags, "", float(corrections))
            )
        if len(self._unfinished) == int(count):
            self.results[key] = self._unfinished.copy()
