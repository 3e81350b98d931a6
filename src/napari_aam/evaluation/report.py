"""An evaluation summed up in one unit: tables, plots and sentences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.files import PathLike, replace_file
from napari_aam.core.labels import Labels
from napari_aam.core.words import plural
from napari_aam.evaluation import plots, tables
from napari_aam.evaluation.agreement import agreement_section
from napari_aam.evaluation.audit import Suspect, audit
from napari_aam.evaluation.detection import Detection
from napari_aam.evaluation.errors import mean_known
from napari_aam.evaluation.identifiers import shared_folder
from napari_aam.evaluation.learning_curve import LearningCurve
from napari_aam.evaluation.metric import ErrorMetric, Unit, make_metric
from napari_aam.evaluation.repeatability import repeatability
from napari_aam.evaluation.result import Evaluation
from napari_aam.evaluation.section import Illustration, Section
from napari_aam.evaluation.tables import ResultTable, format_cell

_ILLUSTRATIONS = 8  # The most images that one section of the web page shows.


# The audit is the same in every unit, so the reports of one evaluation share it.
_audits: WeakKeyDictionary[Evaluation, list[Suspect]] = WeakKeyDictionary()


def check_page_name(path: PathLike) -> None:
    """Refuse a name that does not end in .html, so that a typing error cannot replace a file of labels."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"A report is a web page, so its name must end in .html, which {path} does not.")


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """An evaluation as tables, plots and sentences. `print` shows the main figures.

    Parameters
    ----------
    evaluation : Evaluation
        The fits to report on.
    unit : str or pair of landmarks, default "size"
        As for `Evaluation.distances`.
    limit : float, optional
        The error, in `unit`, beyond which a fit has failed. By default it is a twentieth of the median
        object's size, or 0.1 for "me17".
    curve : LearningCurve, optional
        Adds a section on whether more labels would help.
    repeats : mapping of str to Labels, optional
        Adds a section on repeatability. `read_repeats` returns such a mapping.

    Raises
    ------
    ValueError
        On first use, if the labels cannot be measured in `unit`, or `limit` is not above 0.

    Examples
    --------
    >>> labels = aam.read_landmarks("wings/train").select(range(6))
    >>> evaluation = aam.evaluate(labels, aam.load_model("wings.aam"))
    >>> report = aam.Report(evaluation, unit="pixels")
    >>> list(report.sections)
    ['fitters', 'landmarks', 'images', 'suspects']
    >>> report.save("wings.html")
    """

    evaluation: Evaluation
    unit: Unit = "size"
    limit: float | None = None
    curve: LearningCurve | None = None
    repeats: Mapping[str, Labels] = field(default_factory=dict)

    def __str__(self) -> str:
        blocks = ["\n".join(f"{name}: {value}" for name, value in self.settings.items())]
        for section in self.sections.values():
            table, most = section.table, section.printed_rows
            blocks.append(
                f"{section.title}\n{section.finding}" + (f"\n{table.text(most)}" if table.rows[:most] else "")
            )
        return "\n\n".join(blocks)

    def save(self, path: PathLike) -> None:
        """Write a self-contained web page with the settings, plots, tables and pictures.

        Parameters
        ----------
        path : path-like
            The file to write or replace.

        Raises
        ------
        ValueError
            If the name does not end in .html or .htm.
        OSError
            If the file cannot be written.
        """
        from napari_aam.evaluation.page import render_page

        check_page_name(path)
        page = render_page(self.settings, self.notes, self.sections)
        replace_file(path, page.encode(errors="replace"))

    def save_tables(self, folder: PathLike) -> list[Path]:
        """Write each section's table in full, as evaluation-NAME.csv.

        Parameters
        ----------
        folder : path-like
            Where to write. It is made if it does not exist.

        Returns
        -------
        list of Path
            The files that were written.

        Raises
        ------
        OSError
            If a file cannot be written.
        """
        Path(folder).mkdir(parents=True, exist_ok=True)
        files = {Path(folder, f"evaluation-{name}.csv"): part.table for name, part in self.sections.items()}
        for file, table in files.items():
            replace_file(file, table.csv().encode(errors="replace"))
        return list(files)

    @cached_property
    def metric(self) -> ErrorMetric:
        """What measures errors in `unit`, with the `limit` that applies."""
        return make_metric(self.evaluation.labels, self.unit, self.limit)

    @property
    def suspects(self) -> list[Suspect]:
        """The labels that `audit` doubts, worst first."""
        if self.evaluation not in _audits:
            _audits[self.evaluation] = audit(self.evaluation)
        return _audits[self.evaluation]

    @cached_property
    def distances(self) -> dict[str, Array]:
        """For each fitter, the distances (objects, landmarks) of its fits from the labels."""
        return {fitter: self.metric.distances(fits.shapes) for fitter, fits in self.evaluation.fits.items()}

    @cached_property
    def worst(self) -> Array:
        """The evaluation's rows, by the first fitter's error, largest first."""
        return np.argsort(-mean_known(self.distances[self.evaluation.fitters[0]]), kind="stable")

    @property
    def settings(self) -> dict[str, str]:
        """What was tested and how, in words."""
        labels = self.evaluation.labels
        folder = shared_folder(labels).name
        return {
            **({"Images": folder} if folder else {}),
            **self.evaluation.settings,
            "Tested on": f"{len(labels)} objects of {len(labels.names)} landmarks",
            "Errors": f"{self.metric.title}; beyond {self.metric.limit:g} is a failure",
        }

    @property
    def notes(self) -> list[str]:
        """What a person should know before trusting the figures."""
        compared = self.sections["repeatability"].table.header if "repeatability" in self.sections else ()
        unused = [name for name in self.repeats if f"{name} vs labels" not in compared]
        return [
            *self.evaluation.notes,
            *(f"The repeat by {name} has none of the tested images." for name in unused),
        ]

    @cached_property
    def sections(self) -> dict[str, Section]:
        """Under "fitters", "landmarks", "images" and "suspects".

        There may also be "objects", "measurements", "learning" and "repeatability".
        """
        sections = {
            "fitters": self._fitters(),
            "objects": _detections(self.evaluation.detections),
            "landmarks": self._landmarks(),
            "measurements": agreement_section(self.evaluation),
            "images": self._images(),
            "suspects": self._suspects(),
            "learning": self._learning(self.curve) if self.curve else None,
            "repeatability": self._repeatability(),
        }
        return {name: section for name, section in sections.items() if section}

    def _fitters(self) -> Section:
        metric, errors = (
            self.metric,
            {fitter: mean_known(values) for fitter, values in self.distances.items()},
        )
        first = errors[self.evaluation.fitters[0]]
        count, pixels = np.isfinite(first).sum(), np.nanmean(self.evaluation.errors("pixels"))
        finding = (
            f"The mean error is {format_cell(float(np.nanmean(first)))} ({metric.title})"
            + (f", or {format_cell(float(pixels))} pixels" if self.unit not in ("pixels", "me17") else "")
            + f". {np.count_nonzero(first > metric.limit)} of {count} objects are beyond {metric.limit:g}."
        )
        if detections := self.evaluation.detections:
            finding += f" {_search_outcome(detections)}"
            finding += " For the errors, objects start in their true boxes, missed or not."
        if self.suspects:
            finding += f" Suspect labels ({len(self.suspects)}) count towards these figures."
        # Where every fit is good, the curves would otherwise be pressed against the axis.
        axis_limit = min(metric.limit, 1.25 * float(np.nanmax(list(errors.values())))) or metric.limit
        table = tables.fitter_table(self.evaluation, errors, metric)
        return Section(
            "Errors", finding, table, lambda axes: plots.plot_curves(axes, errors, axis_limit, metric.title)
        )

    def _landmarks(self) -> Section:
        metric, first = self.metric, self.distances[self.evaluation.fitters[0]]
        means = mean_known(first, 0)
        ends = [
            f"{metric.names[i]} ({format_cell(float(means[i]))})"
            for i in (np.nanargmax(means), np.nanargmin(means))
        ]
        return Section(
            "Error by landmark",
            "The hardest landmark is {}, and the easiest is {}.".format(*ends),
            tables.landmark_table(self.distances, metric),
            lambda axes: plots.plot_landmarks(axes, {"": first}, metric.names, metric.title),
            printed_rows=0,
        )

    def _images(self) -> Section:
        finding = "Where fit and label differ most. Either may be the wrong one."
        table = tables.image_table(self.evaluation, self.distances, self.metric, self.worst)
        shapes = self.evaluation.shapes()
        worst = zip(self.worst, table.cells(_ILLUSTRATIONS), strict=False)
        images = [self._illustration(row, shapes[row], error) for row, (_, error, *_) in worst]
        return Section("Worst images", finding, table, printed_rows=5, illustrations=images, legend="fit")

    def _illustration(self, row: int, shape: Array, remark: str) -> Illustration:
        labels, name = self.evaluation.labels, self.evaluation.names[row]
        return Illustration(labels.images[row], labels.shapes[row], shape, f"{name}: {remark}")

    def _suspects(self) -> Section:
        count, shapes = len(self.suspects), self.evaluation.shapes()
        finding = (
            f"{count} of {len(self.evaluation.rows)} labels {'is' if count == 1 else 'are'} worth a look. "
            "Deviation is how far the worst point is from the fit, in that landmark's standard deviations."
        )
        return Section(
            "Suspect labels",
            finding if count else "No label looks wrong.",
            tables.suspect_table(self.suspects),
            printed_rows=10,
            illustrations=[
                self._illustration(one.row, shapes[one.row] if one.repair is None else one.repair, one.kind)
                for one in self.suspects[:_ILLUSTRATIONS]
            ],
            legend="suggestion, or the fit where there is none",
        )

    def _learning(self, curve: LearningCurve) -> Section:
        errors = np.array([mean_known(self.metric.distances(shapes)) for shapes in curve.shapes])
        return Section(
            "Learning curve",
            curve.verdict,
            tables.learning_table(curve.counts, errors, self.metric),
            lambda axes: plots.plot_learning(axes, curve.counts, errors, self.metric.title),
        )

    def _repeatability(self) -> Section | None:
        metric = self.metric
        if not (distances := repeatability(self.evaluation, self.repeats, self.unit)):
            return None
        *people, model = distances.values()
        finding = (
            f"Labelled again: {np.isfinite(model).any(axis=1).sum()}. On those, people differ by "
            f"{format_cell(float(np.nanmean(people)))} on average, and the fits differ from the labels by "
            f"{format_cell(float(np.nanmean(model)))} ({metric.title})."
        )
        return Section(
            "Repeatability",
            finding,
            tables.repeat_table(distances, metric),
            lambda axes: plots.plot_landmarks(axes, distances, metric.names, metric.title),
            printed_rows=1,
        )


def _search_outcome(detections: Sequence[Detection]) -> str:
    labelled, missed, extra = np.sum([(one.labelled, one.missed, one.extra) for one in detections], axis=0)
    return (
        f"Searching {plural(len(detections), 'image')} missed {missed} of "
        f"{plural(int(labelled), 'labelled object')}, and found {extra} extra."
    )


def _detections(detections: Sequence[Detection]) -> Section | None:
    if not detections:
        return None
    finding = _search_outcome(detections)
    if any(one.extra for one in detections):
        finding += " An extra one may be an object that nobody labelled."
    rows = [[one.image, one.labelled, one.missed, one.extra] for one in detections]
    table = ResultTable(["Image", "Labelled", "Missed", "Extra"], rows)
    faulty = sum(bool(one.missed or one.extra) for one in detections)
    return Section("Missed and extra objects", finding, table, printed_rows=min(faulty, 5))
