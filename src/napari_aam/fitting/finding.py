"""Finding every object in an image.

The template's peaks are refined from the best down, and each gets the log odds that it is an object. Of those
that overlap, the likeliest is kept. docs/finding.md has the method and its figures.
"""

import cmath
import math
from collections.abc import Mapping, Sequence

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.layout import Footprints, same_objects
from napari_aam.core.progress import report
from napari_aam.fitting.objectness import Objectness, Sighting
from napari_aam.fitting.parts import ModelParts
from napari_aam.fitting.peak_queue import PeakQueue
from napari_aam.fitting.peaks import Peaks, find_peaks
from napari_aam.fitting.poses import ANGLES, SIZE_RATIO, SMALLEST_PIXELS
from napari_aam.fitting.posterior import Posterior, refine_posterior
from napari_aam.fitting.room import fit_beside, has_room
from napari_aam.fitting.rough_template import likely_places
from napari_aam.fitting.search import Candidate
from napari_aam.fitting.state import FitState
from napari_aam.images.pyramid import Pyramid
from napari_aam.model.procrustes import Similarity, as_points, fit_similarity, object_size

CONVINCING = 2.0  # The log odds of an object that is beyond doubt.
MOST_OBJECTS = 2000
MOST_PLACES = 100_000  # The image's area over the square of the objects' usual size. Time grows with it.
_SMALLEST_SHARE = 1 / 50  # Of the image's longer side: the smallest object that is sought at a new size.
_CLOSE_STEPS = (-1, 0, 1)  # From the sizes of the training objects and those found: every angle is tried.
_GLANCED_STEPS = 3  # Below their median: every other angle is. Each step down costs 1.44 times the last.

# These trade time for the chance of finding every object in its right pose.
_FIRST_SCALES = 2  # How many of the experts' scales refine every chosen peak.
_RIVALS = 6  # The most peaks that are refined on one object.
_RIVAL_SHARE = 0.72  # A peak on an object is refined only if it has this share of the first one's match.
_SAME_SHAPE = 0.04  # Refined shapes within this many object sizes of each other are one.
_FINALIST_MARGIN = 5.0  # In log odds: how far behind a shape may be, and still be refined at every scale.
_HOPELESS = -4.0  # Nor is a shape whose log odds of being an object are lower than this.
_PATIENCE = 12  # The peaks are given up when this many in a row, and the root of the objects, are no object.
_BRIEF_PATIENCE = 2  # The same of a quick look, and of the places where a much smaller object may be.
_PLACE_REACH = 0.5  # How far from such a place the object's centre is sought, in object sizes.
_UNPROMISING = 0.2  # A peak that is dismissed unrefined counts as this much of one.
_NEAR_POINT = 1.15  # An object is at a point that is within its footprint, enlarged by this.


def _turns(step: int, glance: bool) -> range:
    """A `glance` tries every other angle, and the rest at the next size, like one colour of a chessboard."""
    return range(step % 2, ANGLES, 2) if glance else range(ANGLES)


class Finder:
    """The search of one `image` for objects other than the `known` shapes (count, landmarks, 2)."""

    def __init__(self, parts: ModelParts, image: Pyramid, known: Array) -> None:
        self._detector, self._image, self._known = parts.detector, image, known
        self._objectness = Objectness(parts, image)
        self._sightings: list[Sighting] = []
        # Each object so far, with its best peak. A better one, at a size that is tried later, is refined too.
        self._taken = [(shape, np.inf) for shape in known]
        self._scanned: set[tuple[int, int]] = set()
        self._hopeless = _HOPELESS
        for shape in known:
            self._objectness.allow_size(SIZE_RATIO ** self._step(shape))

    def consider(self, posterior: Posterior, rivals: Sequence[Candidate]) -> None:
        """Add a shape that was found in some other way, with the `rivals` that lost to it."""
        sighting = self._refined(posterior, len(self._detector.scales))
        self._sightings.append(sighting._replace(rivals=tuple(rivals)))

    def look_at_likely_sizes(self) -> None:
        """Look at sizes like the training objects' and the known ones', and go on around those found."""
        poses, seen = self._detector.poses, [self._step(shape) for shape in self._known]
        usual = np.log(np.percentile(poses[:, 1], [5, 95])) / math.log(SIZE_RATIO)
        if math.prod(self._image.shape) > MOST_PLACES * np.median(poses[:, 1]) ** 2:
            raise ValueError(
                f"The image has room for more than {MOST_PLACES:,} objects of the labelled size, "
                "which is too many to search. Cut it into parts."
            )
        seen += range(round(usual[0]), round(usual[1]) + 1)
        while True:
            seen += [self._step(found.posterior.shape) for found in self.objects(CONVINCING)]
            close = {step + k for step in seen for k in _CLOSE_STEPS}
            lowest = min(round(np.median(seen)) - _GLANCED_STEPS, min(close) - 1)
            if not (self._look(close) or self._look(set(range(lowest, self._steps.stop)), glance=True)):
                return

    def look_at_every_size(self) -> None:
        """Look at ever smaller sizes, until there is an object."""
        for step in reversed(range(self._smallest_step, self._steps.stop)):
            if self.objects():
                break
            self._look({step}, glance=True)
        self.look_at_likely_sizes()

    def look_for_smaller_ones(self) -> None:
        """Look below the sizes tried so far, wherever the image is roughly like the objects that it has."""
        shapes = [*(found.posterior.shape for found in self.objects()), *self._known]
        steps = range(self._smallest_step + 1, min((step for step, _ in self._scanned), default=0), 2)
        if not (shapes and steps):
            return
        failures = 0
        for place in likely_places(self._detector, self._image, shapes, steps):
            step, point = round(math.log(place.scale, SIZE_RATIO)), as_points(np.array(place.shift))
            turns = {step + k: _turns(step + k, glance=True) for k in _CLOSE_STEPS}
            peaks = self._peaks_near(point, _PLACE_REACH * place.scale, turns, self._objectness.least_peak)
            failures = 0 if self._refine(peaks, patience=0) else failures + 1
            if failures > _BRIEF_PATIENCE:
                break
        self.look_at_likely_sizes()

    def look_beside_known(self) -> None:
        """Look quickly for a convincing object: at the sizes of the known ones, and where there is room."""
        self._hopeless = CONVINCING + _HOPELESS
        mean, beside = self._detector.shape.mean, (self._known, self._image.shape)
        close = {self._step(shape) + k for shape in self._known for k in _CLOSE_STEPS}
        steps = (
            step for step in close.intersection(self._steps) if has_room(mean * SIZE_RATIO**step, *beside)
        )
        if turns := {step: _turns(step, glance=True) for step in steps}:
            peaks = find_peaks(self._detector, self._image, turns, self._objectness.least_peak)
            self._refine(peaks.select(fit_beside(peaks.footprints(mean), *beside)), _BRIEF_PATIENCE)

    def likeliest_at(self, point: Array) -> Sighting:
        """The likeliest shape that covers `point` (2,), however unlikely."""
        mean, at = self._detector.shape.mean, np.array([complex(*point)])
        reach = _NEAR_POINT * float(abs(Footprints.of(mean).axis))
        peaks = Peaks.joined(
            self._peaks_near(point, reach * SIZE_RATIO**step, {step: range(ANGLES)}, -np.inf)
            for step in self._steps
        )
        peaks = peaks.select(peaks.footprints(mean).distances(at)[:, 0] < _NEAR_POINT)
        self._refine(peaks, _PATIENCE)
        for found in self.objects(-np.inf):
            if Footprints.of(found.posterior.shape).distances(at)[0] < _NEAR_POINT:
                return found
        angle, size, _, hand = self._detector.poses[0, :4]
        pose = Similarity(cmath.rect(size, angle), at[0], bool(hand))
        return self._refined(Posterior(pose(mean), pose.mirrored, path=(pose(mean),)), _FIRST_SCALES)

    def objects(self, least_odds: float = 0.0) -> list[Sighting]:
        """The best of each group of overlapping shapes, the likeliest object first."""
        likely = [sighting for sighting in self._sightings if sighting.odds >= least_odds]
        if not likely:
            return []
        likely.sort(key=lambda sighting: -sighting.rank)
        footprints = Footprints.of(np.array([sighting.posterior.shape for sighting in likely]))
        free, kept = np.ones(len(likely), bool), []
        for shape in self._known:
            free[footprints.lying_on(Footprints.of(shape), np.flatnonzero(free))] = False
        for index, best in enumerate(likely):
            if free[index]:
                free[index] = False
                beaten = footprints.lying_on(footprints.select(index), np.flatnonzero(free))
                free[beaten] = False
                rivals = (self._objectness.candidate(likely[other], best) for other in beaten)
                kept.append(best._replace(rivals=(*best.rivals, *rivals)))
        if len(kept) > MOST_OBJECTS:
            raise ValueError(f"The image has more than {MOST_OBJECTS:,} objects. Cut it into parts.")
        return sorted(kept, key=lambda sighting: -sighting.odds)

    def state_of(self, sighting: Sighting) -> FitState:
        """The state from which a fitter finishes an object."""
        posterior, rivals = sighting.posterior, sorted(sighting.rivals, key=lambda rival: -rival.odds)
        candidates = (self._objectness.candidate(sighting, sighting), *rivals)
        return FitState(self._image, posterior.shape, posterior.mirrored, None, posterior, candidates)

    @property
    def _steps(self) -> range:
        """The sizes at which an object can be seen in this image."""
        smallest = min(SMALLEST_PIXELS, self._detector.poses[:, 1].min())
        length = 2 * abs(Footprints.of(self._detector.shape.mean).axis)
        largest = 1.1 * max(self._image.shape) / length
        return range(round(math.log(smallest, SIZE_RATIO)), round(math.log(largest, SIZE_RATIO)) + 1)

    @property
    def _smallest_step(self) -> int:
        return round(math.log(max(SMALLEST_PIXELS, _SMALLEST_SHARE * max(self._image.shape)), SIZE_RATIO))

    def _step(self, shape: Array) -> int:
        mean = self._detector.shape.mean
        size = max(fit_similarity(mean, shape, hand).scale for hand in (False, True))
        return round(math.log(size, SIZE_RATIO))

    def _peaks_near(self, point: Array, reach: float, turns: Mapping[int, range], least: float) -> Peaks:
        bounds = np.clip([point - reach, point + reach], 0, self._image.shape)
        return find_peaks(self._detector, self._image, turns, least, bounds)

    def _look(self, steps: set[int], glance: bool = False) -> bool:
        """Try the poses at these sizes that are new, and say whether there were any."""
        turns: dict[int, list[int]] = {}
        for step in sorted(steps.intersection(self._steps)):
            if new := [turn for turn in _turns(step, glance) if (step, turn) not in self._scanned]:
                self._scanned.update((step, turn) for turn in new)
                turns[step] = new
        if turns:
            peaks = find_peaks(self._detector, self._image, turns, self._objectness.least_peak)
            self._refine(peaks, _PATIENCE)
        return bool(turns)

    def _refine(self, peaks: Peaks, patience: int) -> int:
        """Refine the best of `peaks`, a few on each object, and count the objects."""
        mean = self._detector.shape.mean
        peaks = peaks.select(np.argsort(-peaks.matches))
        queue, scores = PeakQueue(peaks, mean), peaks.matches
        for shape, match in self._taken:
            queue.take_on(shape, match)
        objects, failures = 0, 0.0
        for first in range(len(scores)):
            if failures > patience + math.sqrt(objects) or objects > MOST_OBJECTS:
                break
            if not queue.waiting[first]:
                continue
            report("Checking what was seen")
            if not self._objectness.is_promising(peaks.pose(first), scores[first]):
                queue.take_like(queue.take(first))
                failures += _UNPROMISING
                continue
            sighting = self._start(queue, first)
            if same_objects(sighting.posterior.shape[None], self._known).any():
                failures += 1
                continue
            best = self._finish(self._with_rivals(peaks, queue, first, sighting))
            if best.odds >= CONVINCING:
                self._objectness.allow_size(SIZE_RATIO ** self._step(best.posterior.shape))
            if best.odds >= 0:
                queue.take_on(best.posterior.shape)
                self._taken.append((best.posterior.shape, scores[first]))
            objects, failures = (objects + 1, 0) if best.odds >= 0 else (objects, failures + 1)
        return objects

    def _with_rivals(self, peaks: Peaks, queue: PeakQueue, first: int, sighting: Sighting) -> list[Sighting]:
        """The `sighting` of peak `first` and, unless it is hopeless, those of the next best on its place."""
        tried, matches = [sighting], peaks.matches
        for index in queue.on(sighting.posterior.shape) if sighting.odds > self._hopeless else ():
            if len(tried) == _RIVALS or matches[index] < matches[first] * _RIVAL_SHARE:
                break
            if queue.waiting[index] and self._objectness.is_promising(peaks.pose(index), matches[index]):
                tried.append(self._start(queue, index))
        return tried

    def _start(self, queue: PeakQueue, index: int) -> Sighting:
        start = queue.take(index)
        sighting = self._refined(start, _FIRST_SCALES)
        queue.take_like(start)
        queue.take_like(sighting.posterior)
        return sighting

    def _finish(self, tried: Sequence[Sighting]) -> Sighting:
        """Refine at every scale those rivals that may yet win, and keep and return the best."""
        leader, *others = sorted(tried, key=lambda sighting: -sighting.rank)
        if max(sighting.odds for sighting in tried) < self._hopeless:
            self._sightings.append(leader)
            return leader
        finalists, rivals, size = [leader.posterior], [], object_size(leader.posterior.shape)
        for sighting in others:
            shape = sighting.posterior.shape
            gap = min(np.linalg.norm(shape - other.shape, axis=1).mean() for other in finalists)
            if sighting.rank > leader.rank - _FINALIST_MARGIN and gap > _SAME_SHAPE * size:
                finalists.append(sighting.posterior)
            else:
                rivals.append(self._objectness.candidate(sighting, leader))
        finished = [self._refined(posterior, len(self._detector.scales)) for posterior in finalists]
        best = max(finished, key=lambda sighting: sighting.rank)
        rivals += [self._objectness.candidate(other, best) for other in finished if other is not best]
        self._sightings.append(best._replace(odds=max(each.odds for each in finished), rivals=tuple(rivals)))
        return self._sightings[-1]

    def _refined(self, posterior: Posterior, scale_count: int) -> Sighting:
        return self._objectness.judge(
            refine_posterior(self._detector, self._image, posterior, None, scale_count)
        )
