"""What an evaluation returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.labels import Labels
from napari_aam.core.words import check_choice
from napari_aam.evaluation.detection import Detection
from napari_aam.evaluation.errors import mean_known
from napari_aam.evaluation.experiment import Experiment, FitResults
from napari_aam.evaluation.identifiers import object_names
from napari_aam.evaluation.metric import Unit, make_metric


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Fits of labelled objects, as `evaluate` returns them.

    Attributes
    ----------
    labels : Labels
        The objects that were tested.
    names : list of str
        A name for each object.
    fitters : tuple of str
        The fitters that were run.
    fits : mapping of str to FitResults
        Each fitter's `shapes` (objects, landmarks, 2), `scores` (objects,) and `seconds` (objects,).
    image_sizes : (objects, 2) ndarray
        The rows and columns of each object's image.
    settings : mapping of str to str
        How the fits were made, in words.
    notes : tuple of str
        What to know before trusting the errors.
    detections : tuple of Detection
        Where images hold several objects: each `image`, and how many are `labelled`, `missed` and `extra`.
        The images with the most faults come first.
    experiment : Experiment
        The folds and options, with which `learning_curve` repeats the evaluation.
    rows : (objects,) ndarray
        The tested objects' rows in the experiment's labels.

    Examples
    --------
    >>> labels = aam.read_landmarks("wings/train").select(range(6))
    >>> evaluation = aam.evaluate(labels, aam.load_model("wings.aam"))
    >>> evaluation.errors("pixels").shape
    (6,)
    >>> evaluation.shapes().shape == labels.shapes.shape
    True
    """

    experiment: Experiment
    rows: Array
    image_sizes: Array
    fits: Mapping[str, FitResults]
    settings: Mapping[str, str]
    notes: tuple[str, ...]
    detections: tuple[Detection, ...] = ()

    def __repr__(self) -> str:
        title = f"<Evaluation: {len(self.rows)} objects, error {np.nanmean(self.errors()):.4f} of their size>"
        return "\n  ".join([title, *self.notes])

    @cached_property
    def labels(self) -> Labels:
        """The objects that were tested."""
        return self.experiment.labels.select(self.rows.tolist())

    @cached_property
    def names(self) -> list[str]:
        """Each object's image name, with its number if the image has several."""
        return object_names(self.labels)

    @property
    def fitters(self) -> tuple[str, ...]:
        """The names of the fitters that were run."""
        return tuple(self.fits)

    def shapes(self, fitter: str | None = None) -> Array:
        """The fitted shapes.

        Parameters
        ----------
        fitter : str, optional
            One of `fitters`. By default, the first.

        Returns
        -------
        (objects, landmarks, 2) ndarray
            Points as (row, column).

        Raises
        ------
        ValueError
            If `fitter` was not run.
        """
        check_choice("fitter", fitter := fitter or self.fitters[0], self.fitters)
        return self.fits[fitter].shapes

    def distances(self, unit: Unit = "size", fitter: str | None = None) -> Array:
        """The distance of each fitted landmark from its label.

        Parameters
        ----------
        unit : {"size", "pixels", "physical", "me17"} or pair of landmarks, default "size"
            What distances are measured in: the object's size, pixels, the unit of the image's scale, the
            distance between the pupils of a 68-point face, or that between two landmarks (names or indices).
        fitter : str, optional
            One of `fitters`. By default, the first.

        Returns
        -------
        (objects, landmarks) ndarray
            NaN where a landmark has no label. For "me17" there are 17 landmarks.

        Raises
        ------
        ValueError
            If `fitter` was not run, or the labels cannot be measured in `unit`.
        """
        return make_metric(self.labels, unit).distances(self.shapes(fitter))

    def errors(self, unit: Unit = "size", fitter: str | None = None) -> Array:
        """Each object's mean distance from its label, over the landmarks that are labelled.

        Parameters
        ----------
        unit : str or pair of landmarks, default "size"
            As for `Evaluation.distances`.
        fitter : str, optional
            One of `fitters`. By default, the first.

        Returns
        -------
        (objects,) ndarray

        Raises
        ------
        ValueError
            If `fitter` was not run, or the labels cannot be measured in `unit`.
        """
        return mean_known(self.distances(unit, fitter))
