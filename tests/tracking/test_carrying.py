"""The fast preset judges only some frames of a track. That must never hide a bad one."""

import numpy as np
import pytest
from model_kit import sample, trained

import napari_aam as aam
from napari_aam.tracking.carrying import _MOST_CARRIED, VerdictCarrier


@pytest.fixture
def scene():
    images, shapes = sample("test")
    return VerdictCarrier(trained(preset="fast"), "cascade"), images[0], shapes[0]


def test_a_steady_object_is_fitted_in_every_frame_and_judged_in_some(scene):
    carrier, image, shape = scene
    frames = [np.roll(image, move, axis=1) for move in range(_MOST_CARRIED + 2)]
    results = [carrier.fit(move, frame, shape + np.array([0, move])) for move, frame in enumerate(frames)]
    for move, (frame, result) in enumerate(zip(frames, results, strict=True)):
        alone = trained(preset="fast").fit(frame, start=shape + np.array([0, move]))
        np.testing.assert_allclose(result.shape, alone.shape)
        assert result.score == pytest.approx(alone.score, abs=0.05)
    carried = [result.uncertainty is results[0].uncertainty for result in results]
    assert carried == [True] * (1 + _MOST_CARRIED) + [False]


@pytest.mark.parametrize("share", [0.5, 1])
def test_a_frame_in_which_the_object_is_covered_is_judged_itself(scene, share):
    carrier, image, shape = scene
    covered = image.copy()
    covered[:, : int(np.quantile(shape[:, 1], share)) + 10] = image.mean()
    before, after = carrier.fit(0, image, shape), carrier.fit(1, covered, shape)
    assert after.score == trained(preset="fast").fit(covered, start=shape).score < before.score


def test_no_verdict_passes_to_another_object_or_a_distant_frame(scene):
    carrier, image, shape = scene
    pair, beside = np.hstack([image, image]), shape + np.array([0, image.shape[1]])
    results = [carrier.fit(0, pair, shape), carrier.fit(1, pair, beside), carrier.fit(5, pair, beside)]
    assert len({id(result.uncertainty) for result in results}) == 3


def test_a_track_flags_the_frames_without_the_object(scene):
    _, image, _ = scene
    frames = np.array([image] * 8)
    frames[3:5] = np.random.default_rng(0).integers(0, 256, image.shape)
    assert np.flatnonzero(aam.track(trained(preset="fast"), frames).failed).tolist() == [3, 4]


@pytest.mark.parametrize("move", [14, 20, 26])
def test_an_object_that_moved_while_hidden_is_fitted_closely_at_once(scene, move):
    _, image, _ = scene
    frames = np.array([image] * 3 + [np.roll(image, move, axis=0)] * 5)
    frames[2] = image.mean()
    shapes = aam.track(trained(preset="fast"), frames).shapes
    assert np.linalg.norm(shapes[3] - shapes[-1], axis=1).mean() < 0.5
