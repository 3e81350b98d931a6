"""Fitting many image files, in a way that survives being stopped."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path

from napari_aam.aam.summary import FitSummary
from napari_aam.batch.chunks import Chunk, ChunkFitter, chunks_of
from napari_aam.batch.cores import on_cores
from napari_aam.batch.inputs import Target
from napari_aam.batch.journal import Journal, file_facts, input_key
from napari_aam.batch.many import Objects, error_of
from napari_aam.core.progress import report
from napari_aam.images.reading import ImageFile


class Batch:
    """`results` has the objects of each of `targets`: None until it is fitted, now or by an earlier run.

    A journal of another `model_file`, other options or other images is discarded only if `overwrite`.
    """

    def __init__(
        self,
        fitter: ChunkFitter,
        model_file: Path,
        targets: Sequence[Target],
        journal: Path,
        track: bool | None = None,
        overwrite: bool = False,
    ) -> None:
        fitter.model.fit_each((), **fitter.options)  # Refuses bad options before any worker starts.
        with model_file.open("rb") as stream:
            settings = f"{hashlib.file_digest(stream, 'sha256').hexdigest()} {sorted(fitter.options.items())}"
        settings += " several" * fitter.model.several
        self.fitter, self.targets = fitter, targets
        self._chunks = list(chunks_of(targets, track, fitter.model.several))
        facts = cache(file_facts)  # The frames of a video share one file.
        self._keys = [
            input_key(settings, one, facts(os.fspath(one.image)), part.tracked)
            for part in self._chunks
            for one in part.targets
        ]
        self.journal = Journal(journal, fitter.model.scheme)
        self.results: list[Objects | None] = [self.journal.results.get(key) for key in self._keys]
        if self.journal.lines and self.results.count(None) == len(targets):
            if self.journal.lines > 1 and not overwrite:
                raise FileExistsError(
                    f"{journal} holds unfinished work with another model, other options or other images. "
                    "Repeat that command to finish it, or give --overwrite to discard it."
                )
            self.journal.discard()

    def forget(self, gone: Callable[[int], bool]) -> None:
        """Fit again the rows whose earlier results are `gone` from where they were saved."""
        self.results = [None if gone(row) else fit for row, fit in enumerate(self.results)]

    def run(
        self,
        workers: int | None = None,
        scheduler: str | None = None,
        save: Callable[[Chunk, dict[int, Objects]], None] | None = None,
    ) -> Iterator[str]:
        """Fit what is left, and yield the error of each image that cannot be fitted.

        `save` gets each chunk's new results, by row, before the journal does.
        """
        # A chunk is fitted whole, since its images are stepped together and round a little differently alone.
        chunks = [chunk for chunk in self._chunks if any(self.results[row] is None for row in chunk.rows)]
        if not chunks:
            return
        if scheduler:
            from napari_aam.batch.cluster import on_cluster

            finished = on_cluster(self.fitter, chunks, scheduler)
        else:
            finished = on_cores(self.fitter, chunks, workers)
        done, total = 0, self.results.count(None)
        report("Fitting", done, total)
        with closing(finished):
            for chunk, results in finished:
                new = {
                    row: one
                    for row, one in zip(chunk.rows, results, strict=True)
                    if self.results[row] is None
                }
                fitted = {row: fits for row, fits in new.items() if not error_of(fits)}
                if save:
                    save(chunk, fitted)
                self.journal.add((self._keys[row], self.targets[row], one) for row, one in fitted.items())
                for row, fits in new.items():
                    self.results[row] = fits
                    if error := error_of(fits):
                        image = self.targets[row].image
                        yield error if str(image.path) in error else f"{image}: {error}"
                done += len(new)
                report("Fitting", done, total)

    @property
    def fitted(self) -> dict[int, Objects]:
        """The results so far, by row, less the errors."""
        results = enumerate(self.results)
        return {row: fits for row, fits in results if fits is not None and not error_of(fits)}

    @property
    def expected(self) -> list[tuple[ImageFile, FitSummary]]:
        """Each object so far with its image, less second objects where one was expected."""
        most = None if self.fitter.model.several else 1
        return [(self.targets[row].image, fit) for row, fits in self.fitted.items() for fit in fits[:most]]
