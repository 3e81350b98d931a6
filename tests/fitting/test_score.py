"""The score and its reasons, and the evidence that a mirrored fit needs."""

from dataclasses import replace

import numpy as np
import pytest
from model_kit import error, sample, trained, transformed
from scipy import ndimage

import napari_aam as aam
from napari_aam.core.verdicts import GOOD_SCORE
from napari_aam.fitting import score
from napari_aam.fitting.confidence import expected_corrections
from napari_aam.fitting.poses import PosePrior
from napari_aam.fitting.score import Signals, reasons_of, score_of


def face(seed):
    """A synthetic symmetric object that is lit from one side and a little lopsided, and its landmarks."""
    random = np.random.default_rng(seed)
    shape = np.array([(45, 40), (45, 90), (70, 65), (92, 48), (92, 82)]) + random.normal(0, 2.5, (5, 2))
    grid = np.indices((130, 130)).transpose(1, 2, 0)
    widths = (4, 8), (4, 8), (8, 3), (3, 3), (3, 3)
    spots = sum(np.exp(-(((grid - at) / width) ** 2).sum(2)) for at, width in zip(shape, widths, strict=True))
    return 1 - spots + grid[..., 1] * random.normal(0, 0.004) + random.normal(0, 0.02, (130, 130)), shape


@pytest.mark.parametrize(
    ("signal", "reason"),
    [
        ({"match": 0.4, "context": 0.0}, score.POOR_MATCH),
        ({"unevenness": 0.6}, score.UNEVEN_MATCH),
        ({"near_rivals": 2.0}, score.RIVAL),
        ({"deviation": 3.5}, score.UNUSUAL_SHAPE),
        ({"outside": 0.3}, score.OUTSIDE),
        ({"gap": 0.1}, score.UNCERTAIN),
        ({"uncertainty": 0.05}, score.UNCERTAIN),
    ],
)
def test_one_bad_signal_spoils_a_good_fit_and_is_named(signal, reason):
    sure = Signals(few_landmarks=16**-0.5, few_images=1 / 5)
    assert score_of(sure._replace(**signal)) < GOOD_SCORE < score_of(sure)
    assert reasons_of(sure._replace(**signal)) == (reason,)


@pytest.mark.parametrize(("count", "landmarks"), [(2, slice(None)), (5, [0, 5, 9])])
def test_another_kind_of_object_fails_even_with_a_weak_model(count, landmarks):
    (images, shapes), (tests, _) = sample("train"), sample("test")
    model = aam.train(images[:count], shapes[:count, landmarks])
    texture = ndimage.gaussian_filter(np.random.default_rng(0).random((150, 150)), 2)
    own, *others = model.fit_many([tests[0], face(0)[0], texture])
    assert not own.failed
    assert [fit.failed for fit in others] == [True, True]
    assert (score.FEW_LABELS in others[0].reasons) == (count == 2)
    assert others[0].verdict == "probably failed: " + "; ".join(others[0].reasons)
    assert own.expected_corrections < others[0].expected_corrections


def test_an_empty_place_fails_though_no_search_shows_its_rivals():
    on_a_card = Signals(match=0.08, context=0.53, unevenness=0.36, deviation=0.67, few_landmarks=0.29)
    assert score_of(on_a_card) < 0.01
    assert reasons_of(on_a_card)[0] == score.POOR_MATCH


def test_a_model_without_contexts_scores_on_the_same_scale():
    model, image = trained(), sample("test")[0][0]
    released = replace(model, detector=replace(model.detector, contexts=()))
    assert released.fit(image).score == pytest.approx(model.fit(image).score, abs=0.02)
    assert released.fit(face(0)[0]).failed


def test_a_fit_whose_points_became_uncertain_after_its_scoring_is_not_good():
    fit = trained().fit(sample("test")[0][0])
    assert fit.score > GOOD_SCORE
    widened = replace(fit, known_confidence=fit.confidence._replace(covariances=1e4 * fit.covariances))
    assert widened.verdict == f"fair: {score.UNCERTAIN}"


def test_a_lost_fit_costs_every_free_point():
    shape, uncertainty = np.array([(0, 0), (0, 100), (100, 0)]), np.array([0, 0.1, 0.1])
    assert expected_corrections(shape, uncertainty, 1.0) == pytest.approx(0)
    assert expected_corrections(shape, uncertainty, 0.0) == 2


@pytest.mark.parametrize(("count", "swapped"), [(2, 0), (3, 0), (8, 1)])
def test_left_and_right_stay_in_place_without_declared_pairs(count, swapped):
    images, shapes = map(np.array, zip(*map(face, range(count + 8)), strict=True))
    shapes[:swapped] = shapes[:swapped, [1, 0, 2, 4, 3]]
    fits = aam.train(images[:count], shapes[:count]).fit_many(images[count:])
    assert not any(fit.mirrored for fit in fits)
    assert error([fit.shape for fit in fits], shapes[count:]) < 0.03


def test_a_symmetric_object_is_recognised_from_few_images_that_all_lean_one_way():
    images, shapes = map(np.array, zip(*map(face, range(3)), strict=True))
    shapes[:, 2, 1] += 4
    assert aam.train(images, shapes).detector.symmetric
    shapes[:, 2, 1] += 8
    assert not aam.train(images, shapes).detector.symmetric


def test_a_set_of_one_hand_is_never_fitted_mirrored(tmp_path):
    image, shape = transformed(*(part[0] for part in sample("test")), mirrored=True)
    fit = trained().fit(image)
    assert fit.mirrored
    assert error([fit.shape], shape[None]) < 0.02
    trained(4, one_hand=True).save(tmp_path / "model.aam")
    model = aam.load_model(tmp_path / "model.aam")
    assert model.scheme.one_hand
    assert not any(candidate.mirrored for candidate in model.fit(image).candidates)


@pytest.mark.parametrize(
    ("angles", "alike"), [([0, 0.1, -0.1, 0], True), ([0, 2, -1, 3], False), ([0], False)]
)
def test_angles_are_trusted_only_if_the_training_objects_lay_alike(angles, alike):
    poses = trained().detector.poses[: len(angles)].copy()
    poses[:, 0] = angles
    assert (PosePrior(replace(trained().detector, poses=poses), (100, 100), None).alignment > 0.95) == alike
