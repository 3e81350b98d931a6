import numpy as np
import pytest
import tifffile
from model_kit import sample, trained
from scipy.ndimage import gaussian_filter, shift

import napari_aam as aam
from napari_aam.aam.summary import FitSummary
from napari_aam.tracking import corrections, gaps
from napari_aam.tracking.gaps import track_frames
from napari_aam.tracking.tracker import Tracker


@pytest.fixture(scope="module")
def glide(wings):
    """Twenty frames of a wing that glides sideways, and its true shapes."""
    grey = np.atleast_3d(aam.read_image(wings.images[1])).mean(axis=2)
    grey, moves = np.pad(grey, ((0, 20), (0, 60)), mode="edge"), np.outer(range(20), [0.7, 2.6])
    frames = np.array([shift(grey, move, order=1, mode="nearest") for move in moves]).astype(np.uint8)
    return frames, wings.shapes[1] + moves[:, None]


@pytest.fixture
def searches(monkeypatch):
    """A list that grows with each search."""
    calls, original = [], aam.Model.fit

    def spy(model, image, start=None, **options):
        calls.extend([1] * (start is None))
        return original(model, image, start=start, **options)

    monkeypatch.setattr(aam.Model, "fit", spy)
    return calls


def errors(shapes, truth):
    return np.linalg.norm(shapes - truth, axis=-1).mean(axis=-1)


def test_one_search_serves_and_is_as_good_as_fitting_each_frame(model, glide, searches):
    frames, truth = glide
    result = aam.track(model, frames)
    assert len(searches) == 1
    alone = np.array([fit.shape for fit in model.fit_many(frames)])
    assert errors(result.shapes, truth).mean() < 1.1 * errors(alone, truth).mean()
    assert result.scores.min() > 0.5


def test_a_confirmed_frame_is_kept_and_improves_both_sides(model, glide, searches):
    frames, truth = glide
    result = aam.track(model, frames, {8: truth[8]})
    assert not searches
    np.testing.assert_array_equal(result.shapes[8], truth[8])
    assert errors(result.shapes, truth).max() < 0.6 * errors(model.fit(frames[8]).shape, truth[8])


@pytest.mark.parametrize("confirmed", [[], [0], [19], [0, 19], [3, 12], [9]])
def test_hidden_frames_are_flagged_and_bridged(model, glide, confirmed):
    frames, truth = glide[0].copy(), glide[1]
    frames[7:12] = 128
    result = aam.track(model, frames, {frame: truth[frame] for frame in confirmed})
    hidden = sorted(set(range(7, 12)) - set(confirmed))
    assert np.flatnonzero(result.failed).tolist() == hidden
    assert {result.results[frame].verdict for frame in hidden} == {"lost: placed by the frames around it"}
    assert errors(result.shapes, truth).max() < 2


@pytest.mark.parametrize("preset", ["default", "fast"])
@pytest.mark.parametrize("cover", ["card", "texture"])
def test_frames_in_which_only_the_object_is_covered_fail(preset, cover):
    (image, *_), (shape, *_) = sample("test")
    frames, random = np.array([image] * 8, float), np.random.default_rng(0)
    (top, left), (bottom, right) = np.maximum(shape.min(axis=0) - 12, 0).astype(int), shape.max(axis=0) + 12
    covered = frames[3:6, top : int(bottom), left : int(right)]
    covers = {
        "card": 0.8 * image.mean() + random.normal(0, 0.01 * image.max(), covered.shape),
        "texture": gaussian_filter(random.normal(image.mean(), image.max(), covered.shape), 2),
    }
    covered[:] = covers[cover]
    result = aam.track(trained(preset=preset), frames.clip(0, image.max()), {0: shape})
    assert np.flatnonzero(result.failed).tolist() == [3, 4, 5]


def test_a_frame_that_matches_far_worse_than_its_track_is_not_trusted_whatever_its_score():
    shape = np.array([(0.0, 0), (0, 50), (50, 0)])

    def fit(frame, start=None, quick=False):
        score = 0.1 if start is None and frame else 0.95
        likeness = {2: 0.1, 4: 0.35}.get(frame, 0.9)
        return FitSummary(shape, np.ones(3), score, "good", score < 0.25, likeness=likeness)

    results = dict(Tracker(fit).run(range(6), lambda: None))
    words = [results[frame].verdict.partition(":")[0] for frame in range(6)]
    assert words == ["good", "good", "lost", "good", "doubtful", "good"]
    assert [frame for frame, result in results.items() if result.failed] == [2]


def test_an_object_that_comes_back_elsewhere_is_found_from_its_first_frame(model, glide):
    frames, truth = glide[0].copy(), glide[1].copy()
    frames[4:7] = 128
    frames[7:], truth[7:] = frames[7:, ::-1, ::-1], np.subtract(frames.shape[1:], 1) - truth[7:]
    result = aam.track(model, frames, {0: truth[0]})
    assert np.flatnonzero(result.failed).tolist() == [4, 5, 6]
    assert errors(result.shapes, truth)[7:].max() < 2


def test_unrelated_images_are_each_found(model, wings):
    assert errors(aam.track(model, wings.images[:5]).shapes, wings.shapes[:5]).max() < 3


def test_a_correction_carries_to_its_neighbours_and_stops_at_confirmed_frames(model, glide):
    frames, truth = glide
    result = aam.track(model, frames, {2: truth[2], 16: truth[16]})
    before, moved = result.shapes, truth[9].copy()
    moved[4] += (8, 0)
    moved[6] = np.nan
    assert result.correct(9, moved) == list(range(3, 16))
    change = result.shapes - before
    np.testing.assert_allclose(change[[3, 8, 10, 15], 4, 0], [8 / 7, 48 / 7, 48 / 7, 8 / 7], atol=0.7)
    assert abs(np.delete(change, [4, 6], axis=1)).max() < 1
    assert np.isnan(result.shapes).any(axis=(1, 2)).tolist() == [frame == 9 for frame in range(20)]


def test_a_correction_still_carries_once_the_model_is_trained_on_its_frame(glide):
    frames, truth = glide[0] + np.random.default_rng(0).normal(0, 4, glide[0].shape), glide[1]
    confirmed = {0: truth[0], 9: truth[9].copy()}
    confirmed[9][4] += (9, 0)
    retrained = aam.train([frames[0], frames[9]], np.array(list(confirmed.values())))
    change = aam.track(retrained, frames, confirmed).shapes - truth
    np.testing.assert_allclose(change[:, 4, 0], np.minimum(range(20), 9), atol=1)
    assert abs(np.delete(change, 4, axis=1)).max() < 1


def test_a_landmark_that_really_moves_is_not_held_back(wings):
    shape, images = wings.shapes[0], np.zeros((2, 600, 600))
    moved = shape.copy()
    moved[4] += (9, 0)
    for image, (row, column) in zip(images, np.rint([shape[4], moved[4]]).astype(int), strict=True):
        image[row - 3 : row + 4, column - 3 : column + 4] = 1
    before, after = (FitSummary(one, np.ones(len(one)), 1.0, "good", False) for one in (shape, moved))
    confirmed = [corrections.ConfirmedFrame(0, before, shape)]
    np.testing.assert_allclose(
        corrections.apply_corrections(1, after, confirmed, images.__getitem__).shape, moved
    )
    np.testing.assert_allclose(
        corrections.apply_corrections(1, after, confirmed, lambda _: images[0]).shape, shape, atol=0.1
    )


def test_an_update_looks_ahead_first_and_ends_where_nothing_changes(model, glide, monkeypatch):
    frames, truth = glide
    for module in (corrections, gaps):
        monkeypatch.setattr(module, "CORRECTION_RANGE", 4)
    known = list(aam.track(model, frames).shapes)
    updated = [frame for frame, _ in track_frames(model, frames, {9: truth[9]}, around=9, known=known)]
    assert updated == [10, 11, 12, 8, 7, 6]


def test_progress_counts_frames_and_a_cancelled_correction_changes_nothing(model, glide):
    frames, truth = glide[0][:6], glide[1]
    reports = []
    with aam.watching(lambda *report: reports.append(report)):
        result = aam.track(model, frames)
    assert reports == [("Tracking", done, 6) for done in range(7)]

    def cancel(task, done, total):
        if done == 3:
            raise aam.Cancelled

    before = result.shapes
    with aam.watching(cancel), pytest.raises(aam.Cancelled):
        result.correct(0, truth[0] + 2)
    assert not result.confirmed
    np.testing.assert_array_equal(result.shapes, before)


def test_a_bad_frame_is_passed_over(model, glide):
    frames = glide[0][:5].astype(float)
    frames[2, 0, 0] = np.nan
    result = aam.track(model, frames)
    assert list(result.errors) == [2]
    assert result.failed.tolist() == [False, False, True, False, False]


def test_a_stack_file_goes_to_a_table_by_frame(model, glide, tmp_path):
    frames, truth = glide
    tifffile.imwrite(tmp_path / "stack.tif", frames[:5])
    result = aam.track(model, tmp_path / "stack.tif", {1: truth[1]})
    aam.write_landmarks(result.labels(), tmp_path / "out.csv")
    labels = aam.read_landmarks(tmp_path / "out.csv")
    assert [image.frame for image in labels.images] == list(range(5))
    assert list(labels.column("status")[:3]) == ["proposed", "confirmed", "proposed"]
    np.testing.assert_allclose(labels.shapes, result.shapes)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"confirmed": {20: np.zeros((15, 2))}}, "no frame 20"),
        ({"confirmed": {3: np.ones((4, 2))}}, "Frame 3: .* 15 landmarks"),
        ({"fitter": "best"}, "must be one of"),
        ({"frames": []}, "no frames"),
        ({"frames": np.zeros((30, 30))}, "Give one image"),
    ],
)
def test_bad_input_is_named(model, glide, arguments, message):
    with pytest.raises(ValueError, match=message):
        aam.track(model, **{"frames": glide[0], **arguments})
