"""A trained model, as users hold it."""

import warnings
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from napari_aam.aam.correcting import corrected_fit
from napari_aam.aam.description import description
from napari_aam.aam.finding import Finding
from napari_aam.aam.fit import Fit
from napari_aam.aam.fitting import FitRequest, fit_requests, paired_requests
from napari_aam.aam.instances import draw_instance, drawn_edges, mode_variances
from napari_aam.aam.privacy import privacy_note
from napari_aam.aam.storage import model_layout
from napari_aam.aam.summary import FitSummary
from napari_aam.core.archive import read_archive, write_archive
from napari_aam.core.arrays import Array
from napari_aam.core.files import PathLike, is_path
from napari_aam.core.progress import with_progress
from napari_aam.core.words import check_choice
from napari_aam.fitting.fitters import FITTERS, GAUSS_NEWTON
from napari_aam.fitting.hints import Pins
from napari_aam.fitting.parts import ModelParts
from napari_aam.fitting.pipeline import FitOptions
from napari_aam.images.reading import ImageSource
from napari_aam.occlusion.parts import RobustParts
from napari_aam.occlusion.thumbnails import Thumbnails
from napari_aam.training.presets import PRESETS


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(ModelParts):
    """A trained model of one kind of object, made by `train` or `load_model`.

    It never changes, so threads can share it.

    Attributes
    ----------
    scheme : Scheme
        The landmarks' names, and how they relate.
    preset : str
        The preset that it was trained with.
    image_count : int
        How many images it was trained on.
    several : bool
        Whether an image is expected to hold several objects, which `find` returns.
    shape, levels, picture, detector, calibration, regressions, cascade, robust_source, verifier, profiles
        The learned parts, which `ModelParts` and `RobustParts` describe. They may change between releases.

    Examples
    --------
    >>> model = aam.load_model("wings.aam")
    >>> model.preset, len(model.scheme)
    ('default', 15)
    """

    preset: str
    image_count: int
    robust_source: RobustParts | Thumbnails

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("preset", self.preset, PRESETS)
        preset = PRESETS[self.preset]
        if (bool(self.regressions), bool(self.cascade)) != (preset.regressions, preset.cascade):
            raise ValueError(f"The model's parts are not those of the {self.preset} preset.")
        if self.robust_source.landmarks != len(self.scheme):
            raise ValueError("The model's parts do not agree on the landmarks.")

    def __repr__(self) -> str:
        return f"<Model: {self.preset}, {len(self.scheme)} landmarks, {self.image_count} images>"

    @property
    def fitters(self) -> tuple[str, ...]:
        """The names of the fitters that this model can run. The first is its default, and its best."""
        return tuple(dict.fromkeys([PRESETS[self.preset].fitter, *GAUSS_NEWTON]))

    @property
    def needs_more_labels(self) -> bool:
        """Whether training showed that the model cannot do its set yet: many of its fits will be lost."""
        return self.calibration.needs_more_labels

    def fit(
        self,
        image: ImageSource,
        *,
        box: Any = None,
        start: Any = None,
        pins: Pins | None = None,
        fitter: str | None = None,
        iterations: int | None = None,
        tolerance: float | None = None,
        robust: bool | Literal["paper"] = False,
        unit_steps: bool = False,
    ) -> Fit:
        """Place the landmarks on an image. The object is searched for, unless `box` or `start` is given.

        Parameters
        ----------
        image : array (rows, columns) or (rows, columns, channels), path or ImageFile
            Of any bit depth, in grey or colour.
        box : array (2, 2), optional
            Two opposite corners of a box around the object, each (row, column).
        start : array (landmarks, 2), optional
            A rough shape to start from, with NaN where a landmark is unknown. Not together with `box`.
        pins : dict, optional
            Maps a landmark's index or name to a (row, column) that the result meets exactly.
        fitter : str, optional
            One of `fitters`. The first by default.
        iterations : int, optional
            The most for each level: by default 3 for "blend" and 25 for the others. "cascade" ignores it.
        tolerance : float, optional
            A level stops at a step shorter than this many of its pixels: 0.01 by default, and never at 0.
        robust : bool or "paper"
            Whether to find what covers the object first, by FR-PCA, and ignore it. "paper" runs the chain
            of Storer et al. (2010) as published, which needs the combined preset and is less accurate.
        unit_steps : bool
            Whether a Gauss-Newton fitter iterates as in Tzimiropoulos and Pantic (2013): it takes each step
            as solved, and ends on its last iterate rather than its best.

        Returns
        -------
        Fit
            There is one even if the object is not in the image. Its `failed` is then true.

        Raises
        ------
        ValueError, OSError
            If an option is invalid, or the image cannot be read.

        Examples
        --------
        >>> model = aam.load_model("wings.aam")
        >>> model.fit("wings/test/wing_31.jpg").shape.shape
        (15, 2)
        """
        options = FitOptions.checked(self.fitters, fitter, iterations, tolerance, robust, unit_steps)
        return _unless_error(next(self._fit_requests([FitRequest(image, box, start, pins)], options)))

    def fit_many(self, images: Iterable[ImageSource], **options: Any) -> list[Fit]:
        """Fit several images, faster than one by one.

        Parameters
        ----------
        images : iterable of arrays, paths or ImageFiles
            As in `fit`.
        **options
            Those of `fit_each`.

        Returns
        -------
        list of Fit
            In the order of `images`.

        Raises
        ------
        ValueError, OSError
            If an option is invalid, or at the first image that cannot be fitted.

        Examples
        --------
        >>> len(aam.load_model("wings.aam").fit_many(aam.list_images("wings/test")[:2]))
        2
        """
        return [_unless_error(outcome) for outcome in self.fit_each(images, **options)]

    def fit_each(
        self,
        images: Iterable[ImageSource],
        *,
        boxes: Iterable[Any] | None = None,
        starts: Iterable[Any] | None = None,
        pins: Iterable[Pins | None] | None = None,
        fitter: str | None = None,
        iterations: int | None = None,
        tolerance: float | None = None,
        robust: bool | Literal["paper"] = False,
        unit_steps: bool = False,
    ) -> Iterator[Fit | OSError | ValueError]:
        """Fit any number of images in constant memory, going on past those that cannot be read.

        Parameters
        ----------
        images : iterable of arrays, paths or ImageFiles
            As in `fit`.
        boxes, starts, pins : iterable, optional
            For each image, the `box`, `start` or `pins` of `fit`, or None.
        fitter, iterations, tolerance, robust, unit_steps
            As in `fit`.

        Returns
        -------
        iterator of Fit, OSError or ValueError
            For each image in order, its fit or the reason why it has none.

        Raises
        ------
        ValueError
            If an option is invalid, or a list of hints is not as long as `images`.

        Examples
        --------
        >>> outcomes = aam.load_model("wings.aam").fit_each(["missing.jpg", "wings/test/wing_31.jpg"])
        >>> [isinstance(outcome, aam.Fit) for outcome in outcomes]
        [False, True]
        """
        if is_path(images):
            raise ValueError("Give a list of images, not one path. list_images lists a folder's.")
        options = FitOptions.checked(self.fitters, fitter, iterations, tolerance, robust, unit_steps)
        count = len(images) if isinstance(images, Sized) else 0
        requests = paired_requests(images, boxes=boxes, starts=starts, pins=pins)
        return with_progress(self._fit_requests(requests, options), "Fitting", count)

    def find(self, image: ImageSource, *, known: Iterable[Any] = (), **options: Any) -> list[Fit]:
        """Fit every object in an image, whatever its angle, size and hand.

        Parameters
        ----------
        image : array, path or ImageFile
            As in `fit`.
        known : iterable of Fits or arrays (landmarks, 2), optional
            Objects that are already dealt with. Nothing that lies on one of them is returned.
        **options
            `fitter`, `iterations`, `tolerance`, `robust` and `unit_steps`, as in `fit`.

        Returns
        -------
        list of Fit
            The best score first. It is empty if the image has no object. See also `reading_order`.

        Raises
        ------
        ValueError, OSError
            If an option is invalid, or the image cannot be read, or is past a limit: 2,000 objects, or
            room for 100,000 of the usual size.

        Examples
        --------
        >>> len(aam.load_model("wings.aam").find("wings/test/wing_31.jpg"))
        1
        """
        return self._finding(image, known, **options).every()

    def find_at(self, image: ImageSource, point: Any, *, known: Iterable[Any] = (), **options: Any) -> Fit:
        """Fit the object that lies under a point, such as one that `find` missed.

        Parameters
        ----------
        image, known, **options
            As in `find`.
        point : (row, column)
            Anywhere on the object.

        Returns
        -------
        Fit
            There is one even if no object is there, as with `fit`.

        Raises
        ------
        ValueError, OSError
            If the point is outside the image, an option is invalid, or the image cannot be read.

        Examples
        --------
        >>> aam.load_model("wings.aam").find_at("wings/test/wing_31.jpg", (100, 150)).shape.shape
        (15, 2)
        """
        return self._finding(image, known, **options).at(point)

    def find_another(self, image: ImageSource, known: Iterable[Any], **options: Any) -> Fit | None:
        """Look quickly for one more object, where only one was expected.

        It looks only at the size of the `known` objects, and asks for more evidence than `find` does.

        Parameters
        ----------
        image, known, **options
            As in `find`.

        Returns
        -------
        Fit or None
            The most convincing other object, if there is one.

        Raises
        ------
        ValueError, OSError
            As in `find`.

        Examples
        --------
        >>> model, image = aam.load_model("wings.aam"), "wings/test/wing_31.jpg"
        >>> model.find_another(image, [model.fit(image)]) is None
        True
        """
        return self._finding(image, known, **options).another()

    def correct(
        self, image: ImageSource, fit: Fit | FitSummary | Array, pins: Pins, *, robust: bool = False
    ) -> Fit:
        """Move some landmarks of a fit by hand, and let the model adjust the others.

        The others are conditioned on the pins, under a Gaussian model of the errors measured in training.
        Only those whose errors correlate with the pinned ones' move. A far pin starts a new search, whose
        result is taken if it suits the image and the pins better. Otherwise no pin lowers the score.

        Parameters
        ----------
        image : array, path or ImageFile
            The image that was fitted.
        fit : Fit or array (landmarks, 2)
            The model's first fit, its last correction, or any shape.
        pins : dict
            Every correction so far: maps a landmark's index or name to its (row, column).
        robust : bool, default False
            Whether to ignore what covers the object. A robust fit is always corrected so.

        Returns
        -------
        Fit
            A new fit, which meets the pins exactly.

        Raises
        ------
        ValueError
            If a pin names no landmark or is not a point, or the shape is not of this model's landmarks.

        Examples
        --------
        >>> model, image = aam.load_model("wings.aam"), "wings/test/wing_31.jpg"
        >>> fit = model.fit(image)
        >>> moved = model.correct(image, fit, {3: fit.shape[3] + 2})
        >>> (moved.shape - fit.shape)[3].round(6)
        array([2., 2.])
        """
        return corrected_fit(self, image, fit, pins, robust, self.fitters[0], self.fit)

    def save(self, path: PathLike, *, warn: bool = True) -> None:
        """Write the model to a file that `load_model` reads. It holds what was learned, and no image.

        Parameters
        ----------
        path : path
            By convention it ends in ".aam".
        warn : bool
            Whether to give the `privacy_note`, if there is one, as a `UserWarning`.

        Raises
        ------
        OSError
            If it cannot be written. Any file that was there is left whole.

        Examples
        --------
        >>> aam.load_model("wings.aam").save("copy.aam")
        """
        write_archive(path, replace(self, robust_source=self._robust_parts), _LAYOUT)
        if warn and self.privacy_note:
            warnings.warn(self.privacy_note, stacklevel=2)

    @property
    def privacy_note(self) -> str:
        """Why training images could be recognised in this model's file, or "" if it holds only averages."""
        return privacy_note(self, self.robust_source.image_count)

    @property
    def mean_shape(self) -> Array:
        """The mean shape (landmarks, 2), in the pixels of the image that `instance()` draws."""
        return self.instance()[1]

    @cached_property
    def edges(self) -> Array:
        """Pairs of landmarks (count, 2) to join in a drawing: the scheme's lines, or else a mesh."""
        return drawn_edges(self)

    @property
    def shape_variances(self) -> Array:
        """The variances (modes,) of the finest level's shape modes, for an object of size 1."""
        return mode_variances(self).shape

    @property
    def appearance_variances(self) -> Array:
        """The variances (modes,) of the appearance modes that `instance` draws."""
        return mode_variances(self).appearance

    @property
    def combined_variances(self) -> Array:
        """The variances (modes,) of the joint modes of shape and texture. Only "combined" has any."""
        return mode_variances(self).combined

    def instance(
        self, shape: Sequence[float] = (), appearance: Sequence[float] = (), combined: Sequence[float] = ()
    ) -> tuple[Array, Array]:
        """Draw a synthetic object: the mean, changed along the model's modes.

        Parameters
        ----------
        shape, appearance, combined : sequence of float
            The weights of the first modes of each kind, in standard deviations. The rest are 0.

        Returns
        -------
        image : array (rows, columns) or (rows, columns, 3)
            With values from 0 to 1.
        shape : array (landmarks, 2)
            Its landmarks.

        Raises
        ------
        ValueError
            If there are more weights than modes, or one is not finite.

        Examples
        --------
        >>> image, shape = aam.load_model("wings.aam").instance(shape=[2.0], appearance=[0, -1])
        >>> shape.shape
        (15, 2)
        """
        return draw_instance(self, shape, appearance, combined)

    def summary(self) -> str:
        """Describe the model in a few lines: its preset, features, and each level's size and modes."""
        return description(self, self.preset, self.image_count)

    @cached_property
    def _robust_parts(self) -> RobustParts:
        """Learned at the first robust fit or save, so that training need not wait for them."""
        if isinstance(self.robust_source, RobustParts):
            return self.robust_source
        return RobustParts.learn(self.robust_source, with_chain=bool(self.regressions))

    def _fit_requests(
        self, requests: Iterable[FitRequest], options: FitOptions
    ) -> Iterator[Fit | OSError | ValueError]:
        # A preset that does not fit with the experts starts from the mean shape in a box, unsearched.
        search_box = FITTERS[self.fitters[0]].uses_experts
        return fit_requests(
            self, self._robust_parts if options.robust else None, requests, options, search_box
        )

    def _finding(
        self,
        image: ImageSource,
        known: Iterable[Any],
        fitter: str | None = None,
        iterations: int | None = None,
        tolerance: float | None = None,
        robust: bool | str = False,
        unit_steps: bool = False,
    ) -> Finding:
        options = FitOptions.checked(self.fitters, fitter, iterations, tolerance, robust, unit_steps)
        return Finding(self, self._robust_parts if robust else None, image, known, options)


_LAYOUT = model_layout(Model)


def load_model(path: PathLike) -> Model:
    """Read a model that `Model.save` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : path
        The model file. It holds only arrays and JSON, so no code in it can run.

    Returns
    -------
    Model

    Raises
    ------
    ValueError
        If the file is damaged, is not a model, is over 4 GB, or comes from a newer release.
    OSError
        If it cannot be opened.

    Examples
    --------
    >>> aam.load_model("wings.aam")
    <Model: default, 15 landmarks, ... images>
    """
    return read_archive(path, Model, _LAYOUT)


def _unless_error(outcome: Fit | Exception) -> Fit:
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
