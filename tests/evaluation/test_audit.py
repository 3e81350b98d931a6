from dataclasses import replace

import numpy as np
import pytest
from evaluation_kit import MOVED, SWAPPED, numbered_set, spoiled_wings

import napari_aam as aam


@pytest.fixture
def labels(tmp_path, oracles):
    return numbered_set(tmp_path, 20)


def audited(labels, changes):
    shapes = labels.shapes.copy()
    for row, shape in changes.items():
        shapes[row] = shape
    return aam.audit(aam.evaluate(replace(labels, shapes=shapes), folds=2))


def test_a_real_model_finds_the_spoiled_wings_and_their_repairs():
    labels, evaluation = spoiled_wings()
    swapped, moved = sorted(aam.audit(evaluation)[:2])
    assert (swapped.row, swapped.kind, sorted(swapped.landmarks)) == (SWAPPED, "swapped", [2, 6])
    np.testing.assert_array_equal(swapped.repair, labels.shapes[SWAPPED])
    assert (moved.row, moved.kind, moved.landmarks) == (MOVED, "far off", (4,))
    assert abs(moved.repair - labels.shapes[MOVED]).max() < 4


def test_good_labels_are_not_suspected(labels):
    labels.shapes[4, 2] = np.nan
    assert audited(labels, {}) == []


@pytest.mark.parametrize(
    ("kind", "spoil"),
    [
        ("swapped", lambda shape: shape[[3, 1, 2, 0, 4, 5, 6, 7]]),
        ("wrong order", lambda shape: shape[[1, 2, 0, 3, 4, 5, 6, 7]]),
        ("mirrored order", lambda shape: shape[::-1]),
        ("mirrored order", lambda shape: shape[[4, 3, 2, 1, 0, 5, 6, 7]]),
        ("flipped", lambda shape: shape * (-1, 1) + (119, 0)),
        ("flipped", lambda shape: shape * (1, -1) + (0, 159)),
        ("flipped", lambda shape: shape[:, ::-1]),
    ],
)
def test_a_slip_is_named_and_undone_exactly(labels, kind, spoil):
    [suspect] = audited(labels, {5: spoil(labels.shapes[5])})
    assert (suspect.name, suspect.kind) == ("5.png", kind)
    np.testing.assert_allclose(suspect.repair, labels.shapes[5])


def test_a_skipped_landmark_that_shifted_the_rest_is_put_right(labels):
    labels.shapes[5, 4] = np.nan
    [suspect] = audited(labels, {5: labels.shapes[5, [0, 1, 2, 3, 5, 6, 7, 4]]})
    np.testing.assert_array_equal(suspect.repair, labels.shapes[5])


def test_labels_that_have_changed_images_are_changed_back(labels):
    suspects = audited(labels, {3: labels.shapes[4], 4: labels.shapes[3]})
    assert {(suspect.row, suspect.kind) for suspect in suspects} == {(3, "wrong image"), (4, "wrong image")}
    for suspect in suspects:
        np.testing.assert_array_equal(suspect.repair, labels.shapes[suspect.row])


def test_a_copied_label_names_its_source(labels):
    [suspect] = audited(labels, {3: labels.shapes[4]})
    assert "those of 4.png" in suspect.advice
    assert abs(suspect.repair - labels.shapes[3]).max() < 1


@pytest.mark.parametrize(
    "lose",
    [
        lambda shape: shape + 200,
        lambda shape: shape[[3, 1, 2, 0, 4, 5, 6, 7]],
        lambda shape: shape[::-1],
        lambda shape: shape[[4, 3, 2, 1, 0, 5, 6, 7]],
        lambda shape: shape + 30 * (np.arange(8) == 2)[:, None],
    ],
)
def test_a_lost_fit_never_repairs_a_right_label_whatever_its_score(labels, lose):
    evaluation = aam.evaluate(labels)
    fits = evaluation.fits["blend"]
    fits.shapes[2], fits.scores[2] = lose(fits.shapes[2]), 1
    [suspect] = aam.audit(evaluation)
    assert (suspect.row, suspect.kind, suspect.repair) == (2, "hard to fit", None)
    assert "cannot judge" in suspect.advice


def test_labels_with_evidence_against_them_come_before_lost_fits(labels):
    labels.shapes[5, 2] += 30
    evaluation = aam.evaluate(labels)
    evaluation.fits["blend"].shapes[2] += 200
    assert [(one.row, one.kind) for one in aam.audit(evaluation)] == [(5, "far off"), (2, "hard to fit")]


@pytest.mark.parametrize(("others", "renumbered"), [(1, True), (8, False)])
def test_left_and_right_are_exchanged_only_in_a_set_of_one_hand(labels, others, renumbered):
    random = np.random.default_rng(0)
    mouse = np.array([[20, 60], [32, 53], [32, 67], [100, 60]])
    shapes = mouse + random.normal(0, 0.7, (20, 4, 2))
    evaluation = aam.evaluate(labels)
    fitted = shapes + random.normal(0, 0.5, shapes.shape)
    shapes[:others] = shapes[:others, [0, 2, 1, 3]]
    mice = replace(labels, shapes=shapes, scheme=aam.Scheme.numbered(4))
    fits = {"blend": evaluation.fits["blend"]._replace(shapes=fitted)}
    suspects = aam.audit(
        replace(evaluation, experiment=replace(evaluation.experiment, labels=mice), fits=fits)
    )
    assert [suspect.row for suspect in suspects if suspect.repair is not None] == [0] * renumbered


def test_the_image_tells_a_label_that_is_off_its_object_from_a_fit_that_is():
    _, evaluation = spoiled_wings()
    shapes, fits = evaluation.labels.shapes.copy(), evaluation.fits["blend"]
    fitted = fits.shapes.copy()
    shapes[0] += 35
    fitted[1] += 35
    experiment = replace(evaluation.experiment, labels=replace(evaluation.labels, shapes=shapes))
    changed = replace(evaluation, experiment=experiment, fits={"blend": fits._replace(shapes=fitted)})
    kinds = {suspect.row: suspect.kind for suspect in aam.audit(changed)}
    assert (kinds[0], kinds[1]) == ("wrong image", "hard to fit")


def test_a_persons_point_is_not_replaced_among_accepted_proposals(labels):
    corrected = labels.shapes[5].copy()
    corrected[4] += (25, -15)
    assert [suspect.kind for suspect in audited(labels, {5: corrected})] == ["far off"]
    cells = [None if row < 6 else "all" for row in range(len(labels))]
    [suspect] = audited(replace(labels, columns={"model_points": cells}), {5: corrected})
    assert (suspect.row, suspect.repair) == (5, None)


def test_clicks_are_not_judged_by_the_scatter_of_accepted_proposals(labels):
    shapes, random = labels.shapes.copy(), np.random.default_rng(0)
    shapes[:4] += random.normal(0, 7, shapes[:4].shape)
    assert audited(labels, dict(enumerate(shapes)))
    cells = [None if row < 4 else "all" for row in range(len(labels))]
    assert audited(replace(labels, columns={"model_points": cells}), dict(enumerate(shapes))) == []
