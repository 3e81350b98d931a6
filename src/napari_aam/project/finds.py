"""What a search of a whole image found, merged with the objects that the image already has.

An object's number is its `Key.object`. Numbers follow the reading order for as long as nobody has worked on
the image. From then on they are fixed, and new objects take the next ones.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.layout import same_objects
from napari_aam.project.records import UNTOUCHED, Key, Prediction, Record, Status

NOTHING_FOUND = "no object found"


class Finds(NamedTuple):
    """The `fits` that a model made of the image of `key`, in reading order. Its landmarks are `ids`.

    If `renew`, they replace the image's proposals, and otherwise they are only added to them.
    They are `unexpected` if the image was to have just one object.
    """

    key: Key
    fits: Sequence[Prediction]
    ids: Sequence[int]
    trained_on: int
    model: str = ""
    renew: bool = True
    unexpected: bool = False

    def merged(self, stored: Mapping[Key, Record]) -> dict[Key, Record | None]:
        """The changes to the image's `stored` records. No object that a person has worked on is changed."""
        first = self.key.first
        if is_set_aside(stored):
            return {}
        kept = {
            key: one for key, one in stored.items() if not is_open(one) or (one.points and not self.renew)
        }
        taken = map(np.any, self._overlaps(self.fits, kept))
        fits = [fit for fit, on_kept in zip(self.fits, taken, strict=True) if not on_kept]
        if kept or len({(record.specimen, record.group) for record in stored.values()}) > 1:
            placed = self._keeping_numbers(fits, stored, kept)
        else:
            placed = {first._replace(object=number): fit for number, fit in enumerate(fits)}
        changes: dict[Key, Record | None] = {
            key: self._proposal(stored.get(key) or stored[first].sibling(), fit)
            for key, fit in placed.items()
        }
        for key in stored.keys() - kept.keys() - placed.keys():
            if key != first and stored[key].points and not stored[key].specimen:
                changes[key] = None
        if self.renew and not (placed or kept):
            changes[first] = replace(
                stored[first].sibling(),
                specimen=stored[first].specimen,
                verdict=NOTHING_FOUND,
                model=self.model,
                trained_on=self.trained_on,
            )
        return changes

    def _keeping_numbers(
        self, fits: Sequence[Prediction], stored: Mapping[Key, Record], kept: Mapping[Key, Record]
    ) -> dict[Key, Prediction]:
        """Each fit under the key of the proposal that it lies on, or else under a new one."""
        earlier = {key: record for key, record in stored.items() if key not in kept and record.points}
        first = self.key.first
        vacant = [] if first in kept or first in earlier else [first]
        later = (first._replace(object=number) for number in count(max(stored).object + 1))
        placed: dict[Key, Prediction] = {}
        for fit, lies_on in zip(fits, self._overlaps(fits, earlier), strict=True):
            same = [key for key, on in zip(earlier, lies_on, strict=True) if on and key not in placed]
            placed[same[0] if same else vacant.pop() if vacant else next(later)] = fit
        return placed

    def _overlaps(self, fits: Sequence[Prediction], records: Mapping[Key, Record]) -> Array:
        """Which of `fits` lie on which of `records`, as a mask."""
        shapes = np.array([record.shape(self.ids) for record in records.values()])
        located = np.flatnonzero([np.isfinite(shape).any() for shape in shapes])
        mask = np.zeros((len(fits), len(records)), bool)
        mask[:, located] = same_objects(np.array([fit.shape for fit in fits]), shapes[located])
        return mask

    def _proposal(self, basis: Record, fit: Prediction) -> Record:
        record = basis.with_fit(self.ids, fit, self.trained_on, self.model)
        return replace(record, status=Status.PROPOSED, tracked=False, unexpected=self.unexpected)


def is_open(record: Record) -> bool:
    """Whether a search may replace this object."""
    return record.status in UNTOUCHED and not record.tracked


def is_set_aside(stored: Mapping[Key, Record]) -> bool:
    """Whether an image is not to be searched: it is skipped, said to be empty, or has changed."""
    records = stored.values()
    return (
        any(record.status is Status.TO_CHECK for record in records)
        or all(record.status is Status.SKIPPED for record in records)
        or all(record.status is Status.NO_OBJECT and not record.points for record in records)
    )


def looks_empty(record: Record) -> bool:
    """Whether this stands for an image in which the model, or a person, has found no object."""
    return not record.points and (record.verdict == NOTHING_FOUND or record.status is Status.NO_OBJECT)
