"""The table of every object's measurements."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from napari_aam.core.counting import object_numbers
from napari_aam.core.files import PathLike, replace_file
from napari_aam.core.labels import Labels
from napari_aam.core.measurement import Measurement
from napari_aam.core.measuring import with_measurements
from napari_aam.evaluation.identifiers import are_files, identities, object_names, shared_folder
from napari_aam.formats.export import faults_of
from napari_aam.formats.measurement_columns import Ruler, by_heading
from napari_aam.formats.spreadsheet import write_rows
from napari_aam.images.reading import ImageFile


@dataclass(frozen=True, eq=False, repr=False)
class MeasurementTable:
    """A row for each object, as `measure` returns it.

    Attributes
    ----------
    columns : dict of lists
        The image, what else is known of each object, and then the measurements under headings that end in
        their unit. An empty measurement is NaN. `pandas.DataFrame` takes this as it is.
    notes : tuple of str
        What a person should know about the values.

    Examples
    --------
    >>> labels = aam.read_landmarks("wings/train")
    >>> table = aam.measure(labels, [aam.Measurement("span", "distance", labels.names[:2])])
    >>> table.save("wing-spans.csv")
    """

    columns: dict[str, list[Any]]
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.columns["image"])

    def __repr__(self) -> str:
        return "\n  ".join(
            [f"<MeasurementTable: {len(self)} rows of {', '.join(self.columns)}>", *self.notes]
        )

    def save(self, path: PathLike) -> None:
        """Write the table as CSV.

        Parameters
        ----------
        path : path-like
            The file to write or replace.

        Raises
        ------
        ValueError
            If the name does not end in .csv.
        OSError
            If the file cannot be written.
        """
        check_table_name(path)
        rows = [list(self.columns), *zip(*self.columns.values(), strict=True)]
        replace_file(path, write_rows(rows).encode(errors="replace"))


def check_table_name(path: PathLike) -> None:
    if Path(path).suffix.lower() != ".csv":
        raise ValueError(f"The table is written as CSV, so its name must end in .csv, which {path} does not.")


def measure(labels: Labels, measurements: Sequence[Measurement] = ()) -> MeasurementTable:
    """Take distances, angles, lengths, areas and ratios from every object.

    Lengths and areas are in the unit of the objects' scale or their images' own, and otherwise in pixels.
    Pixels that are not square are allowed for. Proposals get a column of expected errors.

    Parameters
    ----------
    labels : Labels
        The objects. Their images are needed only for a scale that is stored in them.
    measurements : sequence of Measurement, optional
        Taken besides those of the labels' scheme.

    Returns
    -------
    MeasurementTable

    Raises
    ------
    ValueError
        If there is nothing to measure, or one of `measurements` names a landmark that the labels lack.

    Examples
    --------
    >>> shapes, scheme = [[[0, 0], [0, 40], [30, 40]]], aam.Scheme(["a", "b", "c"])
    >>> labels = aam.Labels(["fish.png"], shapes, scheme, {"scale": [0.1], "unit": ["mm"]})
    >>> side = aam.Measurement("side", "distance", ["a", "c"])
    >>> aam.measure(labels, [side, aam.Measurement("corner", "angle", ["a", "b", "c"])]).columns
    {'image': ['fish.png'], 'side_mm': [5.0], 'corner_degrees': [90.0]}
    """
    labels = replace(labels, scheme=with_measurements(labels.scheme, measurements))
    if not labels.scheme.measurements:
        raise ValueError("There is nothing to measure: the scheme has no measurements, and none was given.")
    ruler, faults = Ruler(labels), faults_of(labels)
    known, notes = _identifying_columns(labels), ruler.notes(object_names(labels))
    if failed := faults.count("failed"):
        known["failed"] = [fault == "failed" for fault in faults]
        notes.append(f"{failed} of the fits probably failed. The column 'failed' marks them.")
    return MeasurementTable(known | by_heading(ruler.columns()), tuple(notes))


def _identifying_columns(labels: Labels) -> dict[str, list[Any]]:
    images, frames = object_names(labels), list(labels.column("frame"))
    if are_files(labels):
        depth = len(shared_folder(labels).parts)
        images = [Path(*Path(image).absolute().parts[depth:]).as_posix() for image in labels.images]
        own = [ImageFile(image).frame for image in labels.images]
        frames = [stated if frame is None else frame for frame, stated in zip(own, frames, strict=True)]
    objects = object_numbers(list(zip(identities(labels), frames, strict=True)), labels.column("object"))
    columns: dict[str, list[Any]] = {
        "frame": frames,
        "object": objects if max(objects, default=1) > 1 else [],
        **{name: list(labels.column(name)) for name in ("id", "group", "status")},
    }
    filled = {name: values for name, values in columns.items() if any(one is not None for one in values)}
    return {"image": images, **filled}
