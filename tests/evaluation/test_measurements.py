import csv
from dataclasses import replace

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from model_kit import SAMPLE, trained

import napari_aam as aam
from napari_aam import Measurement
from napari_aam.cli import main
from napari_aam.core.measuring import measure_shapes, suggested_name, with_measurements
from napari_aam.evaluation.identifiers import object_names
from napari_aam.labelling.bulk import set_scale
from napari_aam.labelling.curve_edits import recounted
from napari_aam.project.exchange import import_labels, to_labels
from napari_aam.project.landmarks import LandmarkSet

BOX = np.array([(10, 10), (10, 50), (40, 50), (40, 10)], float)
SCHEME = aam.Scheme("abcd")
KNOWN = {
    Measurement("diagonal", "distance", "a,c"): 50,
    Measurement("top", "distance", "a,b"): 40,
    Measurement("corner", "angle", "a,b,c"): 90,
    Measurement("slope", "angle", "a,b,a,c"): np.degrees(np.arctan(0.75)),
    Measurement("path", "length", "a,b,c"): 70,
    Measurement("inside", "area", "a,b,c,d"): 1200,
    Measurement("sides", "ratio", "a,b,b,c"): 4 / 3,
    Measurement("share", "ratio", "top,diagonal"): 0.8,
    Measurement("less", "difference", "top,path"): -30,
}
MEASURING = with_measurements(SCHEME, list(KNOWN))


def boxes(count, scheme=MEASURING, **columns):
    return aam.Labels([f"{row}.png" for row in range(count)], [BOX] * count, scheme, columns)


@pytest.mark.parametrize("move", [np.eye(2), [[1, 0], [0, -1]], [[0.6, 0.8], [-0.8, 0.6]]])
def test_known_values_in_any_pose_and_hand(move):
    found = measure_shapes(MEASURING, (BOX @ move + 300)[None])
    assert [one.values[0] for one in found.values()] == pytest.approx(list(KNOWN.values()))


@pytest.mark.parametrize("hand", [1, -1])
def test_expected_errors_are_those_of_simulated_points(hand):
    spreads, shape = np.array([0.1, 0.4, 0.2, 0]), BOX * (1, hand)
    noise = np.random.default_rng(0).normal(size=(4000, 4, 2)) * spreads[:, None]
    simulated, exact = measure_shapes(MEASURING, shape + noise), measure_shapes(MEASURING, shape[None])
    for name, measured in exact.items():
        expected = measured.errors(np.linalg.norm(noise, axis=2).mean(axis=0), np.ones(1))
        assert expected == pytest.approx(abs(simulated[name].values - measured.values).mean(), rel=0.05), name


def test_neighbours_on_an_outline_err_together():
    ring = 50 * np.exp(2j * np.pi * np.arange(80) / 80)
    shape, names = np.column_stack([ring.real, ring.imag]) + 60, aam.Scheme.numbered(80).names
    area = Measurement("inside", "area", names)
    scheme = with_measurements(aam.Scheme(names), [area])
    root = np.linalg.cholesky(np.exp(-abs(ring[:, None] - ring) / 10))
    noise = root @ np.random.default_rng(0).normal(0, 0.3, (1000, 80, 2))
    exact, simulated = (measure_shapes(scheme, one)["inside"].values for one in (shape[None], shape + noise))
    uncertainty = np.linalg.norm(noise, axis=2).mean(axis=0)[None]
    table = aam.measure(aam.Labels(["ring.png"], [shape], scheme, uncertainty=uncertainty))
    assert table.columns["inside_error_pixels2"] == pytest.approx([abs(simulated - exact).mean()], rel=0.1)


def test_a_missing_point_empties_only_what_needs_it():
    labels = boxes(1)
    labels.shapes[0, 3] = np.nan
    assert [name for name, (cell,) in aam.measure(labels).columns.items() if cell != cell] == [
        "inside_pixels2"
    ]


def test_a_crossed_outline_and_a_line_of_no_length_are_empty():
    labels = boxes(2)
    labels.shapes[0], labels.shapes[1, 1] = BOX[[0, 2, 1, 3]], BOX[0]
    table = aam.measure(labels)
    np.testing.assert_equal(table.columns["inside_pixels2"], [np.nan, 600])
    assert np.isnan(table.columns["corner_degrees"][1])
    assert table.notes == ("inside is empty where the outline crosses itself: 0.png.",)


def test_units_are_never_mixed():
    columns = aam.measure(boxes(4, scale=[0.1, 0.1, None, 2], unit=["mm", "cm", None, "marks"])).columns
    np.testing.assert_equal(columns["top_mm"], [4, 40, np.nan, np.nan])
    np.testing.assert_equal(columns["top_marks"], [np.nan, np.nan, np.nan, 80])
    np.testing.assert_equal(columns["inside_mm2"], [12, 1200, np.nan, np.nan])
    assert columns["top_pixels"] == [40] * 4


def test_pixels_that_are_not_square(tmp_path):
    file = tmp_path / "tall.tif"
    tifffile.imwrite(
        file, np.zeros((60, 60), "uint8"), imagej=True, resolution=(10, 7.5), metadata={"unit": "mm"}
    )
    columns = aam.measure(aam.Labels([file], [BOX], MEASURING)).columns
    found = [columns[name][0] for name in ("diagonal_mm", "slope_degrees", "inside_mm2")]
    assert found == pytest.approx([4 * 2**0.5, 45, 16])


def test_one_or_two_landmarks_stand_for_a_curve():
    scheme = aam.Scheme("abcd", curves=[(0, 1, 2, 3, 0)])
    asked = [
        Measurement("all", "length", "c"),
        Measurement("part", "length", "d,b"),
        Measurement("in", "area", "b"),
    ]
    assert list(aam.measure(boxes(1, scheme), asked).columns.values())[1:] == [[140], [70], [1200]]


@pytest.mark.parametrize(
    ("kind", "parts", "message"),
    [
        ("distance", "a", "needs two landmarks"),
        ("angle", "a,a,b", "'a' twice"),
        ("area", "a,b", "three or more"),
        ("distance", "a,q", "landmark 'q'"),
        ("ratio", "top,corner", "one sort"),
        ("ratio", "top,nothing", "needs the measurement"),
        ("volume", "a,b", "must be one of"),
    ],
)
def test_bad_definitions(kind, parts, message):
    with pytest.raises(ValueError, match=message):
        aam.measure(boxes(1), [Measurement("bad", kind, parts)])


@pytest.fixture
def files(tmp_path):
    for name in "pq":
        iio.imwrite(tmp_path / f"{name}.png", np.zeros((70, 70), "uint8"))
    images = [tmp_path / name for name in ("p.png", "q.png", "q.png")]
    return aam.Labels(images, [BOX, BOX + 5, BOX / 2], MEASURING, {"scale": [0.5] * 3, "unit": ["mm"] * 3})


@pytest.mark.parametrize(
    "names", [("x", "y"), ("a_x", "a_y"), ("frame", "image"), ("=1+1", "z"), ("x1", "y1")]
)
def test_the_csv_export_reads_back(files, tmp_path, names):
    scheme = with_measurements(SCHEME, [Measurement(name, "distance", "a,b") for name in names])
    aam.write_landmarks(replace(files, scheme=scheme), tmp_path / "out.csv")
    read = aam.read_landmarks(tmp_path / "out.csv")
    assert (read.names, read.shapes.tolist()) == (SCHEME.names, files.shapes.tolist())
    assert [list(cells) for name, cells in read.columns.items() if "_mm" in name] == [
        ["20.0", "20.0", "10.0"]
    ] * 2


@pytest.mark.parametrize("name", ["in.tps", "in.json", "in.csv", "in.nts"])
def test_the_command_writes_the_table_that_python_does(files, tmp_path, name):
    aam.write_landmarks(replace(files, scheme=SCHEME), tmp_path / name)
    options = "--distance 1,3 --distance top=1,2 --angle 1,2,3 --area 1,2,3,4"
    with pytest.raises(SystemExit, match="0"):
        main(["measure", str(tmp_path / name), "-o", str(tmp_path / "table.csv"), *options.split()])
    with (tmp_path / "table.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    assert [(row["image"], row["object"]) for row in rows] == [("p.png", "1"), ("q.png", "1"), ("q.png", "2")]
    expected = aam.measure(files).columns
    for heading, own in (
        ("distance_1_3_mm", "diagonal_mm"),
        ("top_mm", "top_mm"),
        ("area_1_2_3_4_mm2", "inside_mm2"),
    ):
        assert [float(row[heading]) for row in rows] == pytest.approx(expected[own])


def test_the_command_never_replaces_its_input(files, tmp_path, capsys):
    aam.write_landmarks(files, file := tmp_path / "in.csv")
    with pytest.raises(SystemExit, match="1"):
        main(["measure", str(file), "-o", str(file), "--distance", "a,b", "--overwrite"])
    assert "would replace the landmarks" in capsys.readouterr().err


def test_projects_and_models_keep_them_and_proposals_have_errors(files, tmp_path):
    with aam.Project(tmp_path) as project:
        import_labels(project, files)
        record = project.record(key := project.keys[0])
        loose = ((id, point._replace(pinned=False, uncertainty=2.0)) for id, point in record.points.items())
        project.commit(
            "loosen", {key: replace(record.with_points(loose), status=type(record.status).ACCEPTED)}
        )
    with aam.Project(tmp_path) as project:
        assert project.landmarks.scheme == MEASURING
        errors = aam.measure(to_labels(project)).columns["top_error_mm"]
    np.testing.assert_allclose(errors, [2 / np.pi * 2**0.5, np.nan, np.nan])
    model = trained()
    scheme = with_measurements(model.scheme, [Measurement("span", "distance", model.scheme.names[:2])])
    replace(model, scheme=scheme).save(tmp_path / "model.aam")
    assert aam.load_model(tmp_path / "model.aam").scheme == scheme


def test_they_survive_changes_to_the_scheme():
    landmarks = (
        LandmarkSet().merged(aam.Scheme.numbered(3))[0].measuring(Measurement("side", "distance", "1,3"))
    )
    assert landmarks.moved(0, 2).renamed(1, "tip").scheme.measurements[0].parts == ("1", "tip")
    fewer = landmarks.selected([0, 1]).added()
    assert fewer.names == ("1", "2", "4")
    table = aam.measure(aam.Labels(["a.png"], [BOX[:3]], fewer.scheme))
    assert np.isnan(table.columns["side_pixels"][0])
    assert "landmark 3" in table.notes[0]


def test_an_area_follows_its_curve(files, tmp_path):
    with aam.Project(tmp_path) as project:
        import_labels(project, replace(files, scheme=aam.Scheme("abcd", curves=[(0, 1, 2, 3, 0)])))
        project.commit("measure", {}, project.landmarks.measuring(Measurement("inside", "area", "a")))
        project.commit("fewer points", {}, project.landmarks.selected([0, 1, 2]))
        assert aam.measure(to_labels(project)).columns["inside_mm2"][0] == 150
        project.undo()
        assert aam.measure(to_labels(project)).columns["inside_mm2"][0] == 300


def test_evaluation_gives_bias_and_limits_of_agreement():
    labels = aam.read_landmarks(SAMPLE / "test").select(range(5))
    scheme = with_measurements(labels.scheme, [Measurement("span", "distance", labels.names[:2])])
    evaluation = aam.evaluate(replace(labels, scheme=scheme), trained())
    fitted, labelled = (np.hypot(*(one[:, 0] - one[:, 1]).T) for one in (evaluation.shapes(), labels.shapes))
    bias, reach = (fitted - labelled).mean(), 1.96 * (fitted - labelled).std(ddof=1)
    [(name, *figures)] = aam.Report(evaluation).sections["measurements"].table.rows
    assert name == "span, pixels"
    assert figures == pytest.approx([bias, bias - reach, bias + reach, abs(fitted - labelled).mean(), 5])


def test_a_ruler_on_pixels_that_are_not_square(tmp_path):
    tifffile.imwrite(
        tmp_path / "tall.tif",
        np.zeros((60, 60), "uint8"),
        imagej=True,
        resolution=(2, 1),
        metadata={"unit": "mm"},
    )
    with aam.Project(tmp_path) as project:
        import_labels(project, aam.Labels([tmp_path / "tall.tif"], [BOX], MEASURING))
        set_scale(project, project.keys, BOX[[0, 2]], 7, "cm")
        assert aam.measure(to_labels(project)).columns["diagonal_cm"] == [7]


@pytest.mark.parametrize("count", [5, 30])
@pytest.mark.parametrize("closed", [False, True])
def test_measurements_follow_a_curve_whose_points_are_replaced(closed, count):
    names = [f"rim {number}" for number in range(1, 11)]
    scheme = aam.Scheme(names, curves=[[*range(10), *[0] * closed]])
    before = LandmarkSet().merged(scheme)[0].measuring(Measurement("around", "length", "rim 3"))
    before = before.measuring(Measurement("chord", "distance", "rim 1, rim 3"))
    turns = np.linspace(0, 5, 10)
    after, _ = recounted(before, 0, count, np.column_stack([np.cos(turns), np.sin(turns)]))
    around, chord = after.following(before).scheme.measurements
    assert around.parts == tuple(after.names[index] for index in after.scheme.curves[0])
    assert chord.parts == ("rim 1", "rim 3 (removed)")


def test_a_length_whose_curve_is_gone_is_empty_with_a_note():
    table = aam.measure(boxes(1, replace(SCHEME, measurements=[Measurement("rim", "length", "a")])))
    assert np.isnan(table.columns["rim_pixels"][0])
    assert "one landmark of a curve" in table.notes[0]


def test_a_whole_curve_is_measured_by_its_name_and_names_the_measurement():
    scheme = aam.Scheme([f"left lung {n}" for n in range(1, 5)], curves=[[0, 1, 2, 3, 0]])
    wanted = [Measurement(kind, kind, "left lung") for kind in ("area", "length")]
    columns = aam.measure(boxes(1, scheme), wanted).columns
    assert (columns["area_pixels2"], columns["length_pixels"]) == ([1200], [140])
    for part in ("left lung", "left lung 3"):
        assert suggested_name("area", [part], scheme) == "left_lung_area"
    assert suggested_name("distance", ["a", "b"], SCHEME) == "distance_a_b"


@pytest.mark.parametrize("format", [None, "csv", "long"])
def test_an_object_keeps_its_number_when_those_before_it_are_left_out(tmp_path, format):
    labels = aam.Labels(
        [tmp_path / f"{name}.png" for name in "aab"], [BOX] * 3, SCHEME, {"object": [1, 3, 2]}
    )
    if format:
        aam.write_landmarks(labels, tmp_path / "labels.csv", format)
        labels = aam.read_landmarks(tmp_path / "labels.csv")
    assert aam.measure(labels, list(KNOWN)).columns["object"] == [1, 3, 2]
    assert object_names(labels) == ["a.png, object 1", "a.png, object 3", "b.png, object 2"]
