"""Whether points plainly do not sit on their images, and the likely cause.

Landmarks may lie on anything, even on bare background, so a poor match alone proves nothing. Points are
called misplaced only where most are off their images, where the numbers bear the mark of a known mistake, or
where a known mistake, undone, makes the images agree far better.

The mistake may be in only some records, as in a file that was joined from two. Reading every image would take
too long, so just the records whose numbers set them apart are compared with the rest.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from napari_aam.core.arrays import Array, evenly_spaced
from napari_aam.core.files import PathLike
from napari_aam.formats.conventions import Convention, ImageGeometry
from napari_aam.formats.options import CHOICES

_LEAST_IMAGES = 3
_FIRST_IMAGES = 4  # Compared before the others.
_MARGIN = 0.08  # A stated convention is overruled only on twice the evidence that decides an open one.
# Fewer images are compared if they are so large that they hold more pixels than this together.
_MOST_PIXELS = 150_000_000
_CORNER = 0.2  # The share of an image's width and height that counts as its corner.
_MOST_TRUSTED, _MOST_SUSPECTS = 6, 10  # How many records of each side are compared.
_ODD_SIZE = 1.6  # An object stands apart if it is this factor from most others, in its share of its image.
_MANY = 0.2  # If more than this share stand apart, the rest are suspects too.
_FACTORS = (1 / 4, 1 / 3, 1 / 2, 2, 3, 4)


class Misplacement(NamedTuple):
    """A sentence on the likely `cause`, and the command line's options that would undo it, if any.

    If only some records are wrong, `rows` are those that were seen to be.
    """

    cause: str
    remedy: str = ""
    rows: tuple[int, ...] = ()


@dataclass(frozen=True)
class Placement:
    """Records on their images. `points` (records, landmarks, 2) are as written.

    `stated_sizes` (records, 2) are the images' sizes according to the file, or NaN. `settled` are the keys
    of `CHOICES` that a person chose or the images decided, which are not questioned again.
    """

    points: Array
    geometry: ImageGeometry
    stated_sizes: Array
    convention: Convention
    settled: Collection[str]

    def fault(self, images: Mapping[int, PathLike], fitted: Collection[int] = ()) -> Misplacement | None:
        """What is wrong, or None. `images` maps the rows that have a readable image to it.

        The `fitted` rows are a model's, so a few may be mirrored or lost in a file that is right.
        """
        rows = np.array(list(images), int)
        rows = rows[~np.isnan(self._select(rows).shapes).all(axis=(1, 2))]
        if not len(rows):
            return None
        fault, rows = self._in_all(evenly_spaced(rows, 500), images), np.setdiff1d(rows, list(fitted))
        return self._in_some(rows, images) if not fault and len(rows) > _LEAST_IMAGES else fault

    def _in_all(self, rows: Array, images: Mapping[int, PathLike]) -> Misplacement | None:
        sample = self._select(rows)
        if fault := sample._shifted() or sample._in_corner():
            return fault
        count = sample._affordable(10)
        few = evenly_spaced(np.array(list({images[row]: row for row in rows}.values())), count)
        better = self._select(few)._better_reading([images[row] for row in few])
        if sample._off(sample.shapes).mean() > 0.5:
            fitting = (one for one, shapes in sample._other_conventions() if not sample._off(shapes).any())
            other = Misplacement("the images were cropped or resized after labelling, or are other images")
            cause, remedy, _ = better or next(fitting, other)
            return Misplacement(f"Many points lie off the image in most records. Perhaps {cause}.", remedy)
        return better and better._replace(cause=f"The images agree far better if {better.cause}.")

    def _in_some(self, rows: Array, images: Mapping[int, PathLike]) -> Misplacement | None:
        whole = self._select(rows)
        for odd in whole._odd_groups():
            # Where many stand apart, it may be the rest that are wrong.
            found = [
                self._unlike_the_trusted(
                    evenly_spaced(rows[~suspect], whole._affordable(_MOST_TRUSTED)),
                    evenly_spaced(rows[suspect], whole._affordable(_MOST_SUSPECTS)),
                    images,
                )
                for suspect in ((odd, ~odd) if odd.mean() > _MANY else (odd,))
                if suspect.any() and (~suspect).sum() >= _LEAST_IMAGES
            ]
            # In images that are all alike, right records with the mistake made in them resemble wrong ones.
            if faults := [fault for side in found for fault in side]:
                return max(faults, key=lambda fault: fault[0])[1]
        return None

    def _odd_groups(self) -> Iterator[Array]:
        """Masks (records,) of those that a mistake may have set apart: mirrored, tagged, small or large."""
        from napari_aam.model.hands import other_hand

        shapes = self.shapes
        yield other_hand(shapes)
        yield self.geometry.tags > 1
        extents = np.nanmax(shapes, axis=1) - np.nanmin(shapes, axis=1)
        shares = np.hypot(*extents.T) / np.hypot(*self.geometry.sizes.T)
        low, high = np.percentile(shares, [25, 75])
        yield shares < high / _ODD_SIZE
        if (large := shares > low * _ODD_SIZE).mean() < 0.25:  # More make the rest count as small.
            yield large

    def _unlike_the_trusted(
        self, trusted: Array, suspects: Array, images: Mapping[int, PathLike]
    ) -> list[tuple[float, Misplacement]]:
        """Each mistake that, undone, makes some `suspects` far more like the `trusted`, after how alike."""
        from napari_aam.formats.patch_correlation import is_clearly_better, patch_correlations

        # What was settled for the file as a whole may still be wrong for these.
        part, right = replace(self._select(suspects), settled=()), self._select(trusted).shapes
        readings = {
            cause: other
            for cause, other in (*part._other_conventions(), *part._other_scales())
            if part._is_possible(other).any()
        }
        if not readings:
            return []
        candidates = np.array([np.concatenate([right, one]) for one in (part.shapes, *readings.values())])
        compared = [images[row] for row in (*trusted, *suspects)]
        own, *scores = patch_correlations(compared, candidates, len(trusted))[:, len(trusted) :]
        faults = []
        for (fault, other), score in zip(readings.items(), scores, strict=True):
            possible = part._is_possible(other)
            wrong = possible & [is_clearly_better(*pair, _MARGIN) for pair in zip(score, own, strict=True)]
            # One record may have too few landmarks to tell.
            if not wrong.any() and possible.all() and is_clearly_better(score, own, _MARGIN):
                wrong = possible
            if wrong.any():
                cause = f"They look far more like the others if, for them, {fault.cause}."
                rows = tuple(suspects[wrong].tolist())
                faults.append((np.nansum(score[wrong]) / len(suspects), Misplacement(cause, rows=rows)))
        return faults

    def _is_possible(self, other: Array) -> Array:
        """(records,): where the shapes `other` differ from the present ones, and lie on their images."""
        shapes = self.shapes
        lost = (self.geometry.outside(other) | np.isnan(other[..., 0])) & ~np.isnan(shapes[..., 0])
        return (abs(other - shapes) > 2).any(axis=(1, 2)) & (lost.mean(axis=1) < 0.02)

    def _affordable(self, most: int) -> int:
        """How many of the images to compare."""
        return int(np.clip(_MOST_PIXELS // self.geometry.sizes.prod(axis=1).max(), _LEAST_IMAGES, most))

    @property
    def shapes(self) -> Array:
        return self.geometry.to_pixels(self.points, self.convention)

    def _select(self, rows: Array) -> "Placement":
        geometry, sizes = self.geometry.select(rows), self.stated_sizes[rows]
        return replace(self, points=self.points[rows], geometry=geometry, stated_sizes=sizes)

    def _off(self, shapes: Array) -> Array:
        """(records,): where more than a quarter of the points are off the image."""
        return 4 * self.geometry.outside(shapes).sum(axis=1) > (~np.isnan(shapes[..., 0])).sum(axis=1)

    def _shifted(self) -> Misplacement | None:
        """StereoMorph's TPS export moves each specimen down until its lowest point has y = 0."""
        y = self.points[..., 1]
        if self.convention.y != "up" or len(y) < 2 or y.shape[1] < 3 or np.nanmin(y, axis=1).any():
            return None
        if np.median(np.nanmax(y, axis=1) / self.geometry.sizes[:, 0]) > 0.95:
            return None  # The images are cropped to their points.
        return Misplacement(
            "The least y of every record is 0, as in StereoMorph's TPS export, which loses where the points "
            "were. Import StereoMorph's folder of shapes files instead."
        )

    def _in_corner(self) -> Misplacement | None:
        """Lengths and fractions, taken for pixels, crowd into the corner where both axes start."""
        if "units" in self.settled or self.convention.units != "pixels" or self.geometry.fractions:
            return None
        points = self.points[..., ::-1] if self.convention.axes == "xy" else self.points
        reach = np.nanmax(abs(points), axis=1)
        spread = np.nanmax(points, axis=(0, 1)) - np.nanmin(points, axis=(0, 1))
        # A small object that is always near the corner spans little of its distance from it.
        is_spread = spread.max() > 0.25 * reach.max()
        if points.shape[1] < 3 or not is_spread or (reach > _CORNER * self.geometry.sizes).any():
            return None
        if not (points % 1 > 0).any():
            return None  # Lengths are seldom all whole.
        if reach.max() <= 1.05:
            return Misplacement("No number is above 1, so they are probably fractions of the image's size.")
        return Misplacement(
            "Every point is in one corner of its image, so the numbers are probably lengths, such as "
            "millimetres, that need their scale.",
            "--units physical" + " --scale LENGTH_OF_A_PIXEL" * bool(np.isnan(self.geometry.scales).any()),
        )

    def _other_conventions(self) -> Iterator[tuple[Misplacement, Array]]:
        """Each mistake of convention, and the shapes (records, landmarks, 2) with it undone."""
        geometry, points, convention = self.geometry, self.points, self.convention
        ratios = (geometry.sizes / self.stated_sizes)[:, None]
        if (abs(ratios - 1) > 0.01).any():
            yield Misplacement("the images were resized after labelling"), self.shapes * ratios
        others = {
            option: next(choice for choice in choices if choice != getattr(convention, option))
            for option, choices in CHOICES.items()
            if option not in self.settled
        }
        for options in (["y"], ["axes"], ["exif"], ["units"], ["y", "axes"]):
            if {*options} <= others.keys():
                changes = {option: others[option] for option in options}
                cause = " and ".join(CHOICES[option][choice] for option, choice in changes.items())
                remedy = " ".join(f"--{option} {choice}" for option, choice in changes.items())
                yield Misplacement(cause, remedy), geometry.to_pixels(points, convention._replace(**changes))

    def _other_scales(self) -> Iterator[tuple[Misplacement, Array]]:
        """The same for mistakes of scale: round factors, and those that about centre the objects."""
        if self.convention.units != "pixels" or self.geometry.fractions:
            return
        points = self.points[..., ::-1] if self.convention.axes == "xy" else self.points
        middles = (np.nanmin(points, axis=1) + np.nanmax(points, axis=1)) / 2 / self.geometry.sizes
        factors = list(_FACTORS)
        if middles.min() > 0 and middles.max() < 0.4:
            factors += list(0.5 / middles.mean() * np.geomspace(0.8, 1.25, 19))
        for factor in factors:
            cause = (
                f"one pixel is about {1 / factor:.2g} of the file's units, as for lengths or resized images"
            )
            remedy = f"--units physical and the exact --scale, which is about {1 / factor:.2g}"
            yield Misplacement(cause, remedy), self.geometry.to_pixels(self.points * factor, self.convention)

    def _better_reading(self, images: list[PathLike]) -> Misplacement | None:
        """The mistake that, undone, makes the patches around each landmark far more alike."""
        if len(images) < _LEAST_IMAGES:
            return None
        from napari_aam.formats.patch_correlation import is_clearly_better, patch_correlations

        shapes = self.shapes
        placed = ~np.isnan(shapes[..., 0])
        readings = {
            cause: other
            for cause, other in (*self._other_conventions(), *self._other_scales())
            if (abs(other - shapes) > 2).any()
            and (self.geometry.outside(other) | np.isnan(other[..., 0]))[placed].mean() < 0.02
        }
        if not readings:
            return None
        candidates = np.array([shapes, *readings.values()])
        if len(images) >= 2 * _FIRST_IMAGES:  # Most files are right, and a few images show that plainly.
            few = evenly_spaced(np.arange(len(images)), _FIRST_IMAGES)
            own, *scores = patch_correlations([images[at] for at in few], candidates[:, few])
            if all(is_clearly_better(own, score, _MARGIN) for score in scores):
                return None
        own, *scores = patch_correlations(images, candidates)
        better = {
            cause: np.nanmean(score)
            for cause, score in zip(readings, scores, strict=True)
            if is_clearly_better(score, own, _MARGIN)
        }
        return max(better, key=better.__getitem__, default=None)
