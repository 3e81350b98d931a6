from dataclasses import replace

import imageio.v3 as iio
import numpy as np
import pytest
from evaluation_kit import MOVED, SWAPPED, Oracle, numbered_set, spoiled_wings
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import center_of_mass

import napari_aam as aam
from napari_aam.evaluation import pixel_cache
from napari_aam.evaluation.folds import make_folds


def test_a_fold_gives_what_training_and_fitting_by_hand_would():
    _, evaluation = spoiled_wings()
    labels, (seen, held) = evaluation.labels, evaluation.experiment.folds[0]
    model = aam.train([labels.images[row] for row in seen], labels.shapes[seen], scheme=labels.scheme)
    fits = model.fit_many([labels.images[row] for row in held])
    np.testing.assert_allclose(evaluation.shapes()[held], [fit.shape for fit in fits], atol=0.01)
    assert np.delete(evaluation.errors(), [SWAPPED, MOVED]).max() < 0.02


@given(st.lists(st.integers(0, 9), min_size=1, max_size=40), st.integers(2, 12))
def test_every_row_is_tested_once_and_no_subject_is_on_both_sides(subjects, folds):
    subjects = np.array(subjects)
    splits = make_folds(subjects, folds)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(len(subjects)))
    assert len(splits) == min(folds, len(set(subjects)))
    for seen, held in splits:
        assert len(held) and len(seen) + len(held) == len(subjects)
        assert not set(subjects[seen]) & set(subjects[held])


def test_each_image_is_read_once_and_fitted_by_a_model_that_has_not_seen_it(labels, oracles, monkeypatch):
    read, original = [], pixel_cache.pixels_of
    monkeypatch.setattr(pixel_cache, "pixels_of", lambda source: read.append(source) or original(source))
    monkeypatch.setattr(aam, "read_image", None)
    evaluation = aam.evaluate(labels, folds=4, levels=2)
    assert read == labels.images
    assert [sorted(model.seen + model.fitted) for model in oracles] == [list(range(12))] * 4
    assert oracles[0].options == {"levels": 2}
    np.testing.assert_allclose(evaluation.errors("pixels"), 0.5 + 4 / 9)


def test_images_that_do_not_fit_in_memory_give_the_same_errors(labels, oracles, monkeypatch):
    expected = aam.evaluate(labels).errors()
    monkeypatch.setattr(pixel_cache, "MOST_BYTES", 50_000)
    held = pixel_cache.PixelCache(labels)
    assert [held[row] is held[row] for row in range(4)] == [True, True, False, False]
    np.testing.assert_array_equal(aam.evaluate(labels).errors(), expected)


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_large_images_are_shrunk_to_fit_in_memory_with_their_points_in_place(tmp_path, monkeypatch, suffix):
    shape = np.array([[101.5, 149.5], [1401.5, 1599.5]])
    rows, columns = np.ogrid[:1503, :1801]
    spot = np.exp(-((rows - shape[1, 0]) ** 2 + (columns - shape[1, 1]) ** 2) / 300)
    iio.imwrite(tmp_path / f"a.{suffix}", (255 * spot).astype(np.uint8))
    labels = aam.Labels([tmp_path / f"a.{suffix}"], [shape], aam.Scheme.numbered(2))
    assert pixel_cache.PixelCache(labels).factor == 1
    monkeypatch.setattr(pixel_cache, "MOST_BYTES", 1000)
    monkeypatch.setattr(pixel_cache, "finest_size", lambda _: 300)
    held = pixel_cache.PixelCache(labels)
    assert (held.factor, pixel_cache.PixelCache(labels, size=600).factor, held.sizes.tolist()) == (
        4,
        2,
        [[1503, 1801]],
    )
    found = np.array(center_of_mass(np.maximum(held[0], 20) - 20))
    np.testing.assert_allclose(found, held.reduced(labels.shapes)[0, 1], atol=0.05)
    np.testing.assert_allclose(held.enlarged(found), shape[1], atol=0.2)


@pytest.mark.parametrize("group", ["id", "folder", "prefix"])
def test_a_group_stays_on_one_side(tmp_path, oracles, group):
    labels = numbered_set(tmp_path, names=[f"{n // 3}/fly_{n // 3}-{n % 3}.png" for n in range(12)])
    labels = replace(labels, columns={"id": [f"fly {n // 3}" for n in range(12)]})
    evaluation = aam.evaluate(labels, group=group)
    assert sorted(model.fitted for model in oracles) == np.arange(12).reshape(4, 3).tolist()
    assert evaluation.settings["Method"] == f"4-fold cross-validation, grouped by {group}"
    assert not evaluation.notes
    assert "Group by id" in aam.evaluate(labels).notes[0]


def test_objects_of_one_image_stay_together_and_start_from_their_boxes(labels, oracles):
    evaluation = aam.evaluate(labels.select([0, 1, 2, 0]), folds=3)
    assert (oracles[0].fitted, sorted(oracles[0].seen)) == ([0, 0], [1, 2])
    assert [[box is not None for box in model.boxes] for model in oracles] == [[True, True], [True], [True]]
    assert "the true box is the start for 4 of them" in evaluation.notes[-1]
    assert evaluation.names == ["0.png, object 1", "1.png", "2.png", "0.png, object 2"]


def test_a_held_out_set_is_never_trained_on(labels, oracles):
    evaluation = aam.evaluate(labels.select(range(9)), test=labels.select(range(8, 12)))
    assert [(model.seen, model.fitted) for model in oracles] == [(list(range(8)), [8, 9, 10, 11])]
    assert "Left out of training" in evaluation.notes[0]
    with pytest.raises(ValueError, match="in the held-out set too"):
        aam.evaluate(labels, test=labels)


def test_a_given_model_is_only_tested_with_each_fitter(labels, oracles):
    model = Oracle(labels.images[:4], None, labels.scheme)
    evaluation = aam.evaluate(labels, model, fitters="all")
    assert not oracles
    assert {name: evaluation.errors("pixels", name).mean().round(6) for name in evaluation.fitters} == {
        "blend": 1.5,
        "poic": 3,
    }
    with pytest.raises(ValueError, match="only tested"):
        aam.evaluate(labels, model, preset="classic")


def test_bad_images_and_labels_are_named_and_stop_nothing(labels, oracles):
    labels.images[0].write_bytes(b"not an image")
    labels.shapes[1] = 5
    labels.shapes[2, 0] = (900, 900)
    status = ["confirmed"] * 11 + ["proposed"]
    evaluation = aam.evaluate(replace(labels, columns={"status": status}))
    assert evaluation.names == [f"{number}.png" for number in range(2, 11)]
    assert {number for model in oracles for number in model.seen} == set(range(3, 11))
    assert all(name in " ".join(evaluation.notes) for name in ("0.png", "1.png", "2.png", "11.png"))


def test_a_landmark_that_a_fold_has_never_seen_is_not_scored(labels, oracles):
    labels.shapes[1:, -1] = np.nan
    report = aam.Report(aam.evaluate(labels))
    assert np.isnan(report.evaluation.distances()[:, -1]).all()
    assert report.sections["landmarks"].table.cells()[-1] == ["8", "0", "", "", ""]
    assert not report.suspects


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (1, {}, "too few labelled images"),
        (6, {"group": "folder"}, "too few values of folder"),
        (6, {"group": "species"}, "only by: folder, file, prefix"),
        (6, {"folds": 1}, "folds is 1"),
        (6, {"fitters": ["best"]}, "fitter is 'best'"),
        (6, {"start": "truth"}, "start is 'truth'"),
    ],
)
def test_what_cannot_be_done_is_refused(labels, rows, options, message):
    with pytest.raises(ValueError, match=message):
        aam.evaluate(labels.select(range(rows)), **options)


def test_progress_counts_the_folds_and_can_be_cancelled():
    def watch(task, done, total):
        if (task, done, total) == ("Cross-validating", 0, 2):
            raise aam.Cancelled

    with aam.watching(watch), pytest.raises(aam.Cancelled):
        aam.evaluate(spoiled_wings()[0].select(range(2)))


def test_the_learning_curve_halves_each_training_set(tmp_path, oracles):
    evaluation = aam.evaluate(numbered_set(tmp_path, 32), folds=2)
    curve = aam.learning_curve(evaluation)
    assert curve.counts.tolist() == [2, 4, 8, 16]
    assert all(not set(model.seen) & set(model.fitted) for model in oracles)
    assert curve.gain[0] == pytest.approx(1 - 0.75 / 1)
    assert curve.verdict.startswith("More labels would help,")
    flat = replace(curve, shapes=curve.shapes[[0, 1, 3, 3]])
    assert flat.verdict.startswith("More labels would help little")
    noisy = curve.shapes.copy()
    noisy[2, ::2], noisy[3, 1::2] = curve.shapes[0, ::2], curve.shapes[0, 1::2]
    assert "too few images to tell" in replace(curve, shapes=noisy).verdict


def test_a_held_out_set_is_read_in_the_channel_that_was_trained_on(labels, oracles):
    for path in labels.images:
        grey = iio.imread(path)
        iio.imwrite(path, np.dstack([0 * grey, grey, 0 * grey]))
    chosen = replace(labels, images=[aam.ImageFile(path, channel=1) for path in labels.images])
    aam.evaluate(chosen.select(range(9)), test=labels.select(range(9, 12)))
    assert (oracles[0].seen, oracles[0].fitted) == (list(range(9)), [9, 10, 11])


def test_errors_against_a_models_own_points_are_said_to_be_low(labels, oracles):
    assert not any("a model's" in note for note in aam.evaluate(labels).notes)
    cells = ["all", "all", "1; 2; 3; 4", "5; 6; 7; 8"] + [None] * 8
    notes = aam.evaluate(replace(labels, columns={"model_points": cells})).notes
    assert notes[-1].startswith("25% of the labelled points are a model's")
