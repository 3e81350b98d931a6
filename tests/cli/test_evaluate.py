import numpy as np
import pytest
from evaluation_kit import SAMPLE, numbered_set, oracles  # noqa: F401
from panel_kit import wing_model

import napari_aam as aam
from napari_aam.cli import main


@pytest.fixture
def run(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main(["evaluate", *map(str, arguments)])
        return ending.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def file(tmp_path):
    labels = numbered_set(tmp_path)
    labels.shapes[5, [0, 1]] = labels.shapes[5, [1, 0]]
    aam.write_landmarks(labels, tmp_path / "first.csv")
    return tmp_path / "first.csv"


def test_a_saved_model_is_tested_and_reported(run, tmp_path):
    wing_model().save(tmp_path / "wings.aam")
    status, out, err = run(
        SAMPLE / "test", "--model", tmp_path / "wings.aam", "--report", tmp_path / "a.html"
    )
    assert status == 0
    assert "0 of 10 objects are beyond 0.05" in out
    assert "If the model was trained on any of these" in err
    assert "a model of 12 images" in (tmp_path / "a.html").read_text("utf-8")


def test_the_options_reach_the_evaluation(run, file, oracles):  # noqa: F811
    second = aam.read_landmarks(file).select([0, 1])
    second.shapes[:] += np.array([0, 2])
    aam.write_landmarks(second, file.with_name("second.csv"))
    options = ["--folds", 3, "--preset", "fast", "--unit", "pixels", "--fitter", "poic", "--start", "box"]
    extras = ["--learning-curve", "--repeat", file.with_name("second.csv"), "--tables", file.parent / "out"]
    status, out, _ = run(file, *options, *extras)
    assert status == 0
    assert oracles[0].options == {"preset": "fast"}
    assert all(
        text in out for text in ("3-fold", "\npoic ", "box around", "swapped", "people differ by 2.00")
    )
    assert len(list(file.parent.glob("out/*.csv"))) == 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--unit", "physical"], "have no scale"),
        (["--between", "1", "9"], "no landmark '9'"),
        (["--report", "first.csv"], "must end in .html"),
        (["--report", "nowhere/a.html"], "there is no folder"),
        (["--model", "a.aam", "--learning-curve"], "needs training"),
    ],
)
def test_bad_options_are_refused_before_any_training(run, file, oracles, options, message):  # noqa: F811
    status, _, err = run(file, *options)
    assert (status, oracles) == (1, [])
    assert message in err


def test_a_detectors_boxes_and_unit_steps_give_the_fits_of_fit(run, tmp_path):
    model, labels = wing_model(), aam.read_landmarks(SAMPLE / "test").select(range(3))
    boxes = [np.array([shape.min(axis=0), shape.max(axis=0)]).round() + 9 for shape in labels.shapes[:2]]
    rows = [
        f"{image.name},{x0},{y0},{x1},{y1}"
        for image, ((y0, x0), (y1, x1)) in zip(labels.images, boxes, strict=False)
    ]
    table = tmp_path / "boxes.csv"
    table.write_text("\n".join(["image,x0,y0,x1,y1", f"{labels.images[0].name},0,0,30,30", *rows]))
    evaluation = aam.evaluate(labels, model, fitters=["poic"], boxes=table, unit_steps=True)
    fits = model.fit_many(labels.images, boxes=[*boxes, None], fitter="poic", unit_steps=True)
    np.testing.assert_allclose(evaluation.shapes(), [fit.shape for fit in fits], atol=0.01)
    model.save(tmp_path / "wings.aam")
    options = ["--model", tmp_path / "wings.aam", "--boxes", table, "--fitter", "poic", "--unit-steps"]
    status, out, err = run(SAMPLE / "test", *options)
    assert status == 0
    assert all(text in out for text in ("the boxes in boxes.csv", "unit steps"))
    assert "no box for 8 objects" in err
    assert "names none of the tested images" in run(SAMPLE / "train", *options)[2]


def test_a_flipped_label_stops_training_but_is_evaluated(run, tmp_path):
    labels = aam.read_landmarks(SAMPLE / "test")
    labels.shapes[4, :, 0] = 300 - labels.shapes[4, :, 0]
    aam.write_landmarks(labels, tmp_path / "t.csv")
    with pytest.raises(SystemExit, match="1"):
        main(["train", str(tmp_path / "t.csv"), "-o", str(tmp_path / "wings.aam")])
    wing_model().save(tmp_path / "wings.aam")
    status, out, err = run(tmp_path / "t.csv", "--model", tmp_path / "wings.aam")
    assert status == 0
    assert "Warning: Some points do not sit on their images" in err
    assert "flipped" in out
