"""Plain PCA, and what the robust methods share with it: training, storage and judging a result."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from napari_aam.core.archive import read_archive, write_archive
from napari_aam.core.arrays import Array
from napari_aam.core.files import PathLike, name_of
from napari_aam.core.progress import report
from napari_aam.core.threads import one_blas_thread
from napari_aam.images.reading import ImageSource, pixels_of
from napari_aam.occlusion.pca.alignment import Alignment
from napari_aam.occlusion.pca.gram import CentredSamples
from napari_aam.occlusion.pca.noise import ResidualNoise, measure_noise
from napari_aam.occlusion.pca.outliers import OutlierDetector
from napari_aam.occlusion.pca.result import Estimate, Reconstruction
from napari_aam.occlusion.pca.samples import SampleLayout, read_samples
from napari_aam.occlusion.pca.settings import FAST_ROBUST, PCASettings, choose_settings
from napari_aam.occlusion.pca.storage import file_layout
from napari_aam.occlusion.pca.subspace import ImageSubspace

# A reconstruction is reported as unreliable past these limits. Tighter ones flag more good results too.
_LEAST_VISIBLE_PIXELS, _LEAST_VISIBLE_VARIANCE = 0.35, 0.2  # Shares that lie outside the occlusion.
_MOST_ERROR_RATIO = 4  # The RMS error there, over that of held-out training images.


@dataclass(frozen=True, eq=False)
class PlainPCA:
    """Reconstruction by projecting all of an image onto a subspace (equation 1 of [1]_).

    An occluder distorts the whole result, and is not masked. This is the baseline for `RobustPCA` and
    `FastRobustPCA`, which inherit its methods. Make one with `train` or `load`.

    Attributes
    ----------
    space : ImageSubspace
        The mean image and the principal components.
    noise : ResidualNoise
        The reconstruction error of held-out training images.
    settings : PCASettings
        The settings that it was trained with.
    seed : int
        The seed of its random choices.
    alignment : Alignment or None
        The frame into which objects are cut out, if it was trained with shapes.

    References
    ----------
    .. [1] M. Storer, P. M. Roth, M. Urschler, H. Bischof and J. A. Birchbauer, "Efficient Robust Active
           Appearance Model Fitting", 2010.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> images = np.tensordot(rng.random((30, 4)), rng.random((4, 40, 50)), 1)
    >>> result = aam.PlainPCA.train(images[1:], variance=4).reconstruct(images[0])
    >>> np.allclose(result.image, images[0], atol=1e-3)
    True
    """

    space: ImageSubspace
    noise: ResidualNoise
    settings: PCASettings
    seed: int
    alignment: Alignment | None = field(default=None, kw_only=True)

    METHOD: ClassVar[str] = "pca"
    NAMED_SETTINGS: ClassVar[dict[str, PCASettings]] = FAST_ROBUST

    def __post_init__(self) -> None:
        self.noise.check(self.space.layout)

    @classmethod
    def train(
        cls,
        images: Sequence[ImageSource],
        settings: str | PCASettings = "default",
        *,
        seed: int = 0,
        region: Array | None = None,
        shapes: Array | None = None,
        **changes: Any,
    ) -> Self:
        """Learn a subspace from images that have no occlusions.

        Parameters
        ----------
        images : sequence of paths or arrays, or ndarray (images, rows, columns[, channels])
            Two or more grey or colour images, in any units. Without `shapes`, they must be aligned and of
            one size.
        settings : {"default", "paper", "paper-faces"} or PCASettings
            The last two names give the settings of the paper's table 1.
        seed : int
            The seed of the random choices of pixels, in training and in reconstruction.
        region : ndarray of bool, (rows, columns), optional
            The pixels to use. By default, all.
        shapes : ndarray, (images, landmarks, 2), optional
            Landmarks as (row, column), NaN where missing. Each object is then cut out and aligned by them.
        **changes
            Fields of `PCASettings` to override, such as ``variance=0.9``.

        Returns
        -------
        PlainPCA, RobustPCA or FastRobustPCA
            An instance of the class on which it was called.

        Raises
        ------
        ValueError
            If there are fewer than two different images, their sizes differ, they hold more than 536
            million values, or a setting is unknown or out of range.
        OSError
            If an image file cannot be read.

        Examples
        --------
        >>> rng = np.random.default_rng(0)
        >>> images = np.tensordot(rng.random((30, 4)), rng.random((4, 40, 50)), 1)
        >>> aam.FastRobustPCA.train(images, variance=3).modes
        3
        """
        chosen = choose_settings(cls.NAMED_SETTINGS, settings, changes)
        alignment = None
        if shapes is not None:
            alignment, images = Alignment.learn(images, np.asarray(shapes, float))
        return replace(cls.of_samples(*read_samples(images, region), chosen, seed), alignment=alignment)

    @classmethod
    @one_blas_thread()
    def of_samples(
        cls,
        layout: SampleLayout,
        samples: Array,
        settings: PCASettings,
        seed: int = 0,
        groups: Array | None = None,
    ) -> Self:
        """The step of `train` that follows reading, for values that are not whole images.

        Parameters
        ----------
        layout : SampleLayout
            Where a sample's pixels lie in an image.
        samples : ndarray of float32, (images, channels, pixels)
            The training values. They are overwritten.
        settings, seed
            As for `train`, except that `settings` cannot be a name.
        groups : ndarray of int, (images,), optional
            Numbers from 0, shared by copies of one image, which are then held out together.
        """
        report("Training the subspace")
        centred = CentredSamples(samples)
        space = ImageSubspace(
            layout, centred.principal_components(settings.variance), centred.low, centred.high
        )
        noise = measure_noise(space, centred, np.arange(len(samples)) if groups is None else groups)
        extra = cls._train_extra_fields(space, centred.values, settings, np.random.default_rng(seed))
        return cls(space, noise, settings, seed, *extra)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a file that `save` wrote, in this or an earlier release.

        Parameters
        ----------
        path : str or path
            The file. It must have been saved by the same class.

        Returns
        -------
        PlainPCA, RobustPCA or FastRobustPCA
            An instance of the class on which it was called.

        Raises
        ------
        ValueError
            If the file is damaged, holds something else, or comes from a newer release.
        OSError
            If it cannot be opened.

        Examples
        --------
        >>> images = np.random.default_rng(0).random((5, 20, 30))
        >>> aam.PlainPCA.train(images, variance=2).save("noise.frpca")
        >>> aam.PlainPCA.load("noise.frpca").modes
        2
        """
        return read_archive(path, cls, file_layout(cls, cls.METHOD))

    def save(self, path: PathLike) -> None:
        """Write the subspace to a file, which holds only arrays and JSON. See `load` for an example.

        Parameters
        ----------
        path : str or path
            The file, by convention with the suffix ".frpca". An existing one is replaced.

        Raises
        ------
        OSError
            If it cannot be written.
        """
        write_archive(path, self, file_layout(type(self), self.METHOD))

    @property
    def modes(self) -> int:
        """The number of principal components in the subspace."""
        return self.space.modes

    def reconstruct(self, image: ImageSource, shape: Array | None = None) -> Reconstruction:
        """Reconstruct an image from the subspace. The robust methods also find what covers it.

        Parameters
        ----------
        image : path or ndarray, (rows, columns[, channels])
            An image in the training images' units. Without `shape`, it must have their size and alignment.
        shape : ndarray, (landmarks, 2), optional
            The image's landmarks as (row, column). Give it if and only if training had `shapes`.

        Returns
        -------
        Reconstruction
            The reconstruction, the occlusion mask and the repaired image.

        Raises
        ------
        ValueError
            If the image's size or channels differ from training, it has NaN pixels, or `shape` is wrongly
            given or left out.
        OSError
            If the image file cannot be read.

        Examples
        --------
        >>> labels = aam.read_landmarks("wings/train")
        >>> pca = aam.FastRobustPCA.train(labels.images[:5], shapes=labels.shapes[:5])
        >>> pca.reconstruct(labels.images[5], labels.shapes[5]).mask.shape == pca.alignment.size
        True
        """
        if self.alignment and shape is not None:
            image = self.alignment.cut(image, self.alignment.pose(np.asarray(shape, float)))
        elif self.alignment:
            raise ValueError("This subspace was aligned by landmarks, so it needs the image's landmarks too.")
        elif shape is not None:
            raise ValueError("This subspace was trained without landmarks, so it cannot use a shape.")
        pixels = np.array(pixels_of(image))
        sample = self.space.layout.sample(pixels, name_of(image, "The image"))
        estimate = self.estimate(sample)
        values = self.space.mean + self.space.expand(estimate.coefficients)
        return Reconstruction(
            pixels, self.space.layout, values, estimate, self._doubt(sample, values, estimate)
        )

    @cached_property
    def _detector(self) -> OutlierDetector:
        return OutlierDetector(self.space, self.noise, self.settings.freedom)

    @staticmethod
    def _train_extra_fields(
        space: ImageSubspace, centred: Array, settings: PCASettings, rng: np.random.Generator
    ) -> tuple:
        return ()

    @one_blas_thread()
    def estimate(self, sample: Array) -> Estimate:
        """The step of `reconstruct` in which the methods differ.

        Parameters
        ----------
        sample : ndarray of float32, (channels, pixels)
            An image's values, from ``space.layout.sample``.

        Returns
        -------
        Estimate
            Its coefficients, its occlusion mask, and the pixels that each stage kept.
        """
        return self._estimate(sample)

    def _estimate(self, sample: Array) -> Estimate:
        pixels = sample.shape[1]
        coefficients = self.space.project(sample - self.space.mean)
        return Estimate(coefficients, np.zeros(pixels, bool), 1.0, {"all": np.arange(pixels)})

    def _with_mask(self, sample: Array, coefficients: Array, stages: dict[str, Array]) -> Estimate:
        hidden = self._detector.outliers(sample, coefficients)
        return Estimate(coefficients, hidden, self.space.visible_variance(hidden), stages)

    def _doubt(self, sample: Array, values: Array, estimate: Estimate) -> str:
        if not np.ptp(sample, axis=1).any():
            return "The image is of one flat colour."
        visible = ~estimate.hidden
        count = np.count_nonzero(visible)
        if count < _LEAST_VISIBLE_PIXELS * len(visible):
            return f"Only {count / len(visible):.0%} of the image looks like the training images."
        if estimate.visible_variance < _LEAST_VISIBLE_VARIANCE:
            return "Nearly everything that differs between the training images is hidden."
        error = np.square(sample - values).mean(axis=0) @ visible / count
        if (ratio := np.sqrt(error / self.noise.variance)) > _MOST_ERROR_RATIO:
            return f"The error is {ratio:.0f} times that of the training images."
        return ""
