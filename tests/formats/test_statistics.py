"""The exports for statistics compare like with like."""

import csv
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from formats_kit import assert_shapes, touch_images

from napari_aam import Labels, Measurement, Scheme, read_landmarks, write_landmarks
from napari_aam.model.hands import other_hand, reflected

KITE = np.array([[10.0, 20], [20, 50], [50, 40], [35, 10]])
LEFT = np.arange(8) % 3 == 1


def table(path, delimiter=","):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines(), delimiter=delimiter))


def written_shapes(labels, folder, format, **options):
    """The numbers in the file as (objects, landmarks, 2), read without this package; and the notes."""
    notes = " ".join(write_landmarks(labels, path := folder / format, format, **options))
    if format in ("tps", "geomorph"):
        lines = (path if format == "tps" else path / "landmarks.tps").read_text().splitlines()
        values = [line.split() for line in lines if "=" not in line]
    else:
        heading, delimiter = ("{1}{0}", "\t") if format == "morphoj" else ("{0}_{1}", ",")
        values = [
            row[heading.format(n, axis)] for row in table(path, delimiter) for n in "1234" for axis in "xy"
        ]
    return np.array(values, float).reshape(-1, 4, 2), notes


def clockwise(shapes):
    first, second = shapes[:, 1] - shapes[:, 0], shapes[:, 2] - shapes[:, 0]
    return first[:, 0] * second[:, 1] < first[:, 1] * second[:, 0]


@pytest.fixture
def both_hands(tmp_path):
    shapes = reflected(KITE + np.random.default_rng(0).normal(size=(8, 4, 2)), LEFT) + np.array([0, 55])
    return Labels(touch_images(tmp_path, *(f"{n}.png" for n in range(8))), shapes, Scheme.numbered(4))


@pytest.mark.parametrize("format", ["tps", "morphoj", "procrustes", "geomorph"])
def test_mirror_images_are_found_and_reflected_unless_declined(both_hands, tmp_path, format):
    shapes, notes = written_shapes(both_hands, tmp_path, format)
    assert clockwise(shapes).all()
    assert "3 of the 8 objects are mirror images" in notes
    shapes, notes = written_shapes(both_hands, tmp_path, format, reflect=False)
    assert (clockwise(shapes) == ~LEFT).all()
    assert "not reflected" in notes


def test_reflected_points_go_back_on_their_images(both_hands, tmp_path):
    write_landmarks(both_hands, tmp_path / "a.tps")
    assert_shapes(read_landmarks(tmp_path / "a.tps"), both_hands.shapes)


def test_shapes_overrule_a_wrong_mark(both_hands, tmp_path):
    marked = replace(both_hands, columns={"mirrored": [True] * 2 + [False] * 6})
    assert clockwise(written_shapes(marked, tmp_path, "procrustes")[0]).all()
    assert [row["mirrored"] == "True" for row in table(tmp_path / "procrustes")] == LEFT.tolist()


def bent(angles, random):
    """Chains of ten landmarks whose links lie at `angles` (count, 10)."""
    points = 0.2 * np.exp(1j * angles).cumsum(axis=1)
    return np.dstack([points.real, points.imag]) + random.normal(0, 0.01, (*angles.shape, 2))


@pytest.mark.parametrize("order", [range(10), [0, 9, *range(1, 9)]])
@pytest.mark.parametrize("count", [5, 8, 15, 30])
def test_worms_are_not_taken_for_two_hands(count, order):
    random, along = np.random.default_rng(0), np.linspace(-1, 1, 10)
    phases = random.uniform(0, 2 * np.pi, (30, count, 1))
    sets = [*(np.sin(phases) * along), *(0.8 * np.sin(phases + 4 * along))]
    assert sum(other_hand(bent(angles, random)[:, order]).any() for angles in sets) <= 1


def test_ribs_that_all_bend_alike_have_hands():
    random, left = np.random.default_rng(0), np.arange(20) % 3 == 0
    ribs = bent(random.normal(1, 0.06, (20, 1)) * np.linspace(-1, 1, 10), random)
    assert (other_hand(reflected(ribs, left)) == left).all()


def test_slender_objects_have_hands_and_those_that_bend_either_way_have_none():
    random, along = np.random.default_rng(0), np.linspace(-1, 1, 10)
    eel = np.column_stack([along, 0.03 * (-1) ** np.arange(10)])
    assert (other_hand(reflected(eel + random.normal(0, 0.005, (8, 10, 2)), LEFT)) == LEFT).all()
    bends = random.normal(0, 0.3, (60, 2)) @ [along**2, along**3]
    assert not other_hand(np.dstack([np.tile(along, (60, 1)), bends])).any()
    assert not other_hand(np.dstack([np.tile(along, (5, 1))] * 2)).any()


@pytest.mark.parametrize("format", ["tps", "morphoj", "procrustes", "geomorph"])
def test_a_square_in_tall_pixels_is_square(tmp_path, format):
    tifffile.imwrite(
        tmp_path / "a.tif",
        np.zeros((60, 60), np.uint8),
        imagej=True,
        resolution=(10, 5),
        metadata={"unit": "mm"},
    )
    labels = Labels([tmp_path / "a.tif"], [[[10, 10], [10, 50], [30, 50], [30, 10]]], Scheme.numbered(4))
    sides = np.linalg.norm(np.diff(written_shapes(labels, tmp_path, format)[0][0], axis=0), axis=1)
    assert sides == pytest.approx([{"morphoj": 4, "procrustes": 0.5**0.5}.get(format, 40)] * 3)
    if format == "procrustes":
        assert float(table(tmp_path / format)[0]["centroid_size"]) == pytest.approx(32**0.5)
    if format == "tps":
        assert "SCALE=0.1\n" in (tmp_path / format).read_text()
        assert_shapes(read_landmarks(tmp_path / format), labels.shapes)
        write_landmarks(labels, tmp_path / "a.csv")
        assert table(tmp_path / "a.csv")[0]["pixel_aspect"] == "2.0"


@pytest.mark.parametrize("format", ["csv", "procrustes"])
def test_the_objects_of_one_image_are_numbered(both_hands, tmp_path, format):
    write_landmarks(replace(both_hands, images=both_hands.images[:4] * 2), tmp_path / "a.csv", format)
    assert [row["object"] for row in table(tmp_path / "a.csv")] == list("11112222")


def test_a_failed_fit_is_marked_or_left_out(both_hands, tmp_path):
    columns = {"status": ["confirmed", *["proposed"] * 7], "score": [0.1, 0.9, 0.1, *[0.9] * 5]}
    labels = replace(both_hands, columns=columns)
    for format in ("morphoj", "procrustes"):
        shapes, notes = written_shapes(labels, tmp_path, format)
        assert len(shapes) == 7
        assert "probably failed: 2.png." in notes
    write_landmarks(labels, tmp_path / "a.csv")
    assert [row["failed"] for row in table(tmp_path / "a.csv")][:3] == ["False", "False", "True"]
    write_landmarks(read_landmarks(tmp_path / "a.csv"), tmp_path / "a.tps")
    assert (tmp_path / "a.tps").read_text().count("_failed") == 1
    assert read_landmarks(tmp_path / "a.tps").column("id")[2] == "2"


def test_the_geomorph_folder_has_its_tables_and_no_users_text_in_its_script(both_hands, tmp_path):
    scheme = Scheme(('"); q() #', "b", "c", "d"), edges=[(0, 1)], pairs=[(1, 2)], curves=[(1, 2, 3, 1)])
    both_hands.shapes[7, 0] = np.nan
    write_landmarks(
        replace(both_hands, scheme=scheme, columns={"group": ["=A1"] * 8}), tmp_path / "r", "geomorph"
    )
    text = {file.name: file.read_text() for file in (tmp_path / "r").iterdir()}
    assert text["sliders.csv"] == "before,slide,after\n4,2,3\n2,3,4\n3,4,2\n"
    assert text["links.csv"] == "from,to\n1,2\n2,3\n3,4\n4,2\n"
    assert text["pairs.csv"] == "left,right\n2,3\n"
    assert text["specimens.csv"].splitlines()[-1] == "7,../7.png,1,'=A1,,pixels,True,missing landmarks"
    assert "LM=4\nNA NA\n" in text["landmarks.tps"]
    assert "q()" not in text["analysis.R"]


def test_specimens_with_different_sides_missing_keep_their_hand():
    shapes = np.vstack([KITE, KITE[2:] * [-1, 1]]) + np.random.default_rng(0).normal(size=(16, 6, 2))
    shapes[:8, 4:] = shapes[8:, 2:4] = np.nan
    mirrored = np.isin(np.arange(16), [0, 3, 12])
    assert (other_hand(reflected(shapes, mirrored)) == mirrored).all()


def test_shapes_too_variable_to_tell_are_not_reflected_but_named(tmp_path):
    along, bends = np.linspace(-30, 30, 4), np.array([0.02, 0.02, 0.02, -0.02, 0.001, 0, 0, -0.001])
    shapes = np.dstack([np.tile(along, (8, 1)), bends[:, None] * along**2]) + 50
    labels = Labels(touch_images(tmp_path, *(f"{n}.png" for n in range(8))), shapes, Scheme.numbered(4))
    written, notes = written_shapes(labels, tmp_path, "tps")
    np.testing.assert_allclose(written[..., 0], shapes[..., 1])
    assert "vary too much to tell: 3.png." in notes


@pytest.mark.parametrize("format", ["geomorph", "procrustes", "tps"])
def test_measurements_are_written_or_said_to_be_lost(both_hands, tmp_path, format):
    scheme = replace(both_hands.scheme, measurements=[Measurement("span", "distance", ["1", "2"])])
    labels = replace(both_hands, scheme=scheme, columns={"scale": [0.5] * 8, "unit": ["mm"] * 8})
    notes = " ".join(write_landmarks(labels, path := tmp_path / format, format))
    assert ("the measurements" in notes) == (format == "tps")
    if format != "tps":
        rows = table(path / "specimens.csv" if path.is_dir() else path)
        spans = np.linalg.norm(labels.shapes[:, 0] - labels.shapes[:, 1], axis=1) / 2
        np.testing.assert_allclose([float(row["span_mm"]) for row in rows], spans)
