import csv

import numpy as np
import pytest
import tifffile
from formats_kit import touch_images

from napari_aam import Labels, Scheme, write_landmarks

KITE = np.array([[0.0, 0], [10, 30], [40, 20], [25, -10]])


def table(path, delimiter=","):
    with path.open(encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream, delimiter=delimiter))


def test_procrustes_removes_pose_and_keeps_size_in_one_unit(tmp_path):
    shapes = [KITE, KITE @ [[0, 2], [-2, 0]] + 5, KITE * [1, -1], KITE * [1, 1.3], KITE * np.nan]
    columns = {"scale": [0.1, 0.005, 0.1, None, None], "unit": ["mm", "cm", "mm", None, None]}
    columns["mirrored"] = [False, False, True, False, False]
    labels = Labels([tmp_path / f"{n}.png" for n in range(5)], shapes, Scheme.numbered(4), columns)
    notes = write_landmarks(labels, tmp_path / "out.csv", "procrustes")
    rows = table(tmp_path / "out.csv")
    size = np.linalg.norm(KITE - KITE.mean(axis=0)) / 10
    assert [float(row["centroid_size"]) for row in rows[:3]] == pytest.approx([size] * 3)
    assert (rows[1]["unit"], rows[3]["centroid_size"], len(rows)) == ("mm", "", 4)
    aligned = np.array([[row[f"{n}_{axis}"] for n in "1234" for axis in "xy"] for row in rows], float)
    np.testing.assert_allclose(aligned[1:3], aligned[[0, 0]], atol=1e-9)
    assert abs(float(rows[3]["PC1"]) - float(rows[0]["PC1"])) == pytest.approx(
        np.linalg.norm(aligned[3] - aligned[0])
    )
    assert "4.png" in " ".join(notes)


def test_morphoj_has_y_up_in_the_images_own_unit(tmp_path):
    tifffile.imwrite(
        tmp_path / "a,b.tif",
        np.zeros((100, 50), np.uint8),
        imagej=True,
        resolution=(10, 10),
        metadata={"unit": "mm"},
    )
    write_landmarks(
        Labels([tmp_path / "a,b.tif"], [[[10, 20], [30, 40]]], Scheme.numbered(2)), tmp_path / "out.txt"
    )
    assert table(tmp_path / "out.txt", "\t") == [{"Id": "a_b", "x1": "2", "y1": "9", "x2": "4", "y2": "7"}]


def test_the_inner_points_of_curves_slide(tmp_path):
    images = touch_images(tmp_path, "a.png")
    write_landmarks(
        Labels(images, [KITE], Scheme(tuple("abcd"), curves=((0, 2, 3, 1),))), tmp_path / "s.csv", "sliders"
    )
    assert (tmp_path / "s.csv").read_text() == "before,slide,after\n1,3,4\n3,4,2\n"
    with pytest.raises(ValueError, match="no curve"):
        write_landmarks(Labels(images, [KITE], Scheme.numbered(4)), tmp_path / "s.csv", "sliders")


def test_tps_says_when_an_id_is_repeated(tmp_path):
    def notes(ids):
        images = [tmp_path / "a.tif", tmp_path / "b.tif"]
        for image in images:
            tifffile.imwrite(image, np.zeros((50, 50), np.uint8))
        labels = Labels(images, [KITE + 10] * 2, Scheme.numbered(4), {"id": ids})
        return [note for note in write_landmarks(labels, tmp_path / "out.tps") if "Several objects" in note]

    assert "the ID oak" in notes(["oak", "oak"])[0]
    assert not notes(["oak", "ash"])
