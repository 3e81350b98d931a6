"""A batch's results as proposals in a project, for a person to review."""

from collections.abc import Sequence
from pathlib import Path

from napari_aam.aam.model import Model
from napari_aam.batch.chunks import Chunk
from napari_aam.batch.inputs import Target
from napari_aam.batch.many import Objects
from napari_aam.core.counting import repeat_numbers
from napari_aam.core.files import in_real_folders
from napari_aam.images.reading import ImageFile
from napari_aam.project.finds import is_set_aside
from napari_aam.project.proposals import ProposalWriter
from napari_aam.project.records import UNTOUCHED, Key, Status
from napari_aam.project.store import Project


class ProjectOutput:
    """Chooses the objects of a project that a batch fits, and stores its results as one step to undo."""

    def __init__(self, project: Project, model: Model, title: str) -> None:
        project.landmarks.merged(model.scheme)  # Refuses a model of other landmarks.
        self.project, self._model, self._writer = project, model, ProposalWriter(project, title)
        self.journal = project.file.with_name(".napari-aam-fit.partial")
        self.keys: list[Key] = []
        self._searched: set[Key] = set()  # The images that are searched for several objects.

    def images(self, chosen: Sequence[ImageFile], channel: int | None) -> list[ImageFile]:
        """The project's images and frames, in the files of `chosen` if there are any."""
        keys = [key for key in self.project.keys if not key.object]
        if paths := set(map(self._relative, in_real_folders(chosen))):
            if unknown := paths - {key.path for key in keys}:
                raise ValueError(
                    f"{min(unknown)} is not among the images of the project in {self.project.folder}."
                )
            keys = [key for key in keys if key.path in paths]
        return [ImageFile(self.project.source(key), channel) for key in keys]

    def take(self, targets: Sequence[Target]) -> list[Target]:
        """Those of `targets` that nobody has worked on. They are the rows that `save` is given."""
        # A search for one object cannot say which of several it has found.
        crowded = {key.image for key in self.project.keys if key.object}
        firsts = [
            Key(Path(target.image).relative_to(self.project.folder).as_posix(), target.image.frame or 0)
            for target in targets
        ]
        taken = []
        for target, first, number in zip(targets, firsts, repeat_numbers(firsts), strict=True):
            key = first._replace(object=number)
            searched = target.box is None and target.start is None
            wanted = self.project.summary(key).status in UNTOUCHED and not (searched and key.image in crowded)
            if searched and self._model.several:
                wanted = not is_set_aside(self.project.records_in(key))
                self._searched.add(key)
            if wanted:
                self.keys.append(key)
                taken.append(target)
        return taken

    def lacks(self, row: int) -> bool:
        """Whether a row has no proposal, as when an earlier run's were undone."""
        if (key := self.keys[row]) in self._searched:
            return all(
                self.project.summary(one).status is not Status.PROPOSED for one in self.project.objects(key)
            )
        return self.project.summary(key).status is Status.UNLABELLED

    def save(self, chunk: Chunk, results: dict[int, Objects]) -> None:
        found = {self.keys[row]: objects for row, objects in results.items()}
        started = {
            key: one[0] for key, one in found.items() if self._model.several and key not in self._searched
        }
        self._writer.write_fits(self._model, started)
        searched = {key: objects for key, objects in found.items() if key not in started}
        self._writer.write_objects(self._model, searched, chunk.tracked)

    def _relative(self, path: Path) -> str:
        inside = path.is_relative_to(self.project.folder)
        return (path.relative_to(self.project.folder) if inside else path).as_posix()
