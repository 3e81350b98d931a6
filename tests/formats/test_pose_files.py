"""YOLO pose, DeepLabCut's H5 and SLEAP's projects."""

import json
import pickle
import sys

import h5py
import numpy as np
import pytest
import yaml
from formats_kit import assert_shapes, read_text, touch_images

from napari_aam import Labels, Scheme, read_landmarks, write_landmarks
from napari_aam.formats.pickled_data import plain_data

SCHEME = Scheme(("no", "left", "right"), edges=((0, 1),), pairs=((1, 2),), curves=((0, 1, 2, 0),))
KITE = np.array([[10.0, 30], [50, 12], [40, 90]])
GAP = [np.nan, np.nan]


def kites(folder, count=5, **columns):
    images = touch_images(folder / "own", *(f"{number}.png" for number in range(count)))
    return Labels(images, [KITE + number for number in range(count)], SCHEME, columns)


@pytest.mark.parametrize("source", ["", "data.yaml", "labels"])
def test_a_yolo_set_comes_back_whole(tmp_path, source):
    labels = kites(tmp_path)
    write_landmarks(labels, tmp_path / "set" / "data.yaml")
    back = read_landmarks(tmp_path / "set" / source)
    assert_shapes(back, labels.shapes)
    assert back.scheme == SCHEME
    assert [image.parent.name for image in back.images] == ["train"] * 4 + ["val"]
    settings = yaml.safe_load((tmp_path / "set" / "data.yaml").read_text())
    assert (settings["kpt_shape"], settings["flip_idx"]) == ([3, 3], [0, 2, 1])
    numbers = np.loadtxt(tmp_path / "set" / "labels" / "train" / "0.txt")
    assert numbers[:8] == pytest.approx([0, 51 / 120, 0.3, 1.2 * 78 / 120, 0.48, 0.25, 0.1, 2])


def test_yolo_gets_upright_images_and_only_points_on_them(tmp_path):
    images = touch_images(tmp_path, "a.jpg", tag=6)
    notes = write_landmarks(Labels(images, [[[10, 30], [-9, 5], GAP]], SCHEME), tmp_path / "set", "yolo")
    assert "1 were written as missing" in notes[0]
    assert_shapes(read_landmarks(tmp_path / "set"), [[[30, 89], GAP, GAP]])


def test_a_second_yolo_export_leaves_no_image_in_both_splits_and_no_skipped_one(tmp_path):
    write_landmarks(kites(tmp_path, 6), tmp_path / "set", "yolo")
    write_landmarks(kites(tmp_path, 6, status=["skipped"] + [None] * 5), tmp_path / "set", "yolo")
    found = sorted(f"{file.parent.name}/{file.stem}" for file in (tmp_path / "set").rglob("*.png"))
    assert found == ["train/1", "train/2", "train/3", "train/4", "val/5"]


@pytest.mark.parametrize(
    ("shape", "points", "second", "status"),
    [
        ("[2, 3]", "0.25 0.1 1 0.5 0.5 0", GAP, None),
        (None, "0.25 0.1 2 0.5 0.5 2", [50, 60], None),
        ("[2, 2]", "0.25 0.1 -1 -1", GAP, None),
        (None, "0.25 0.1 0.5 0.5", [50, 60], None),
        ("[2, 3]", "0.25 0.1 0.98 0.5 0.5 0.02 0.87", GAP, "proposed"),
    ],
)
def test_yolo_dialects(tmp_path, shape, points, second, status):
    touch_images(tmp_path, "valid/images/a.rf.1.jpg")
    if shape:
        text = f"val: ../valid/images\nkpt_shape: {shape}\ndownload: !!python/object/apply:os.abort []"
        (tmp_path / "set.yaml").write_text(text)
    labels = read_text(tmp_path, "valid/labels/a.rf.1.txt", f"0 0.4 0.3 0.4 0.5 {points}\n")
    assert_shapes(labels, [[[10, 30], second]])
    assert labels.column("status") == [status]
    assert_shapes(read_landmarks(tmp_path), labels.shapes)


@pytest.mark.parametrize(
    ("line", "cause"),
    [("0 0.5 0.5 0.2 0.2", "boxes with no keypoints"), ("0 0.5 0.5 0.6 0.5 0.6 0.6 0.5 0.6", "outlines")],
)
def test_other_yolo_tasks_are_refused(tmp_path, line, cause):
    with pytest.raises(ValueError, match=cause):
        read_text(tmp_path, "a.txt", line)


def test_an_export_into_a_deeplabcut_project_takes_its_scorer_and_spares_its_labels(tmp_path):
    (tmp_path / "config.yaml").write_text("Task: reach\nscorer: ann\n")
    labels, data = kites(tmp_path), tmp_path / "labeled-data"
    for _ in range(2):
        write_landmarks(labels, data / "new", "dlc")
    assert [file.name for file in (data / "new").glob("*.h5")] == ["CollectedData_ann.h5"]
    assert_shapes(read_landmarks(data / "new" / "CollectedData_ann.h5"), labels.shapes)
    (data / "old").mkdir()
    (data / "old" / "CollectedData_ann.h5").write_text("theirs")
    write_landmarks(labels, data / "old", "dlc")
    assert (data / "old" / "CollectedData_ann.h5").read_text() == "theirs"


def test_without_h5py_a_deeplabcut_folder_still_has_its_csv(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    assert "pip install h5py" in write_landmarks(kites(tmp_path), tmp_path / "out", "dlc")[0]
    assert len(read_landmarks(tmp_path / "out")) == 5


def write_predictions(path, headings):
    """pandas' "table" layout, whose headings are pickled."""
    with h5py.File(path, "w") as file:
        group = file.create_group("df_with_missing")
        group.attrs["pandas_type"] = np.bytes_("frame_table")
        group.attrs["non_index_axes"] = np.bytes_(pickle.dumps([(1, headings)], 0))
        group["table"] = np.array([(7, [30, 10, 0.9])], [("index", int), ("values_block_0", float, 3)])
        group["table"].attrs["values_block_0_kind"] = np.bytes_(pickle.dumps(headings, 0))
    return path


def test_deeplabcut_predictions_in_h5(tmp_path):
    headings = [("net", "nose", coord) for coord in ("x", "y", "likelihood")]
    labels = read_landmarks(write_predictions(tmp_path / "clipDLC_net.h5", headings))
    assert_shapes(labels, [[[10, 30]]])
    assert (labels.names, labels.column("frame"), labels.column("status")) == (("nose",), [7], ["proposed"])


def test_no_pickle_is_run(tmp_path):
    class Call:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with pytest.raises(ValueError, match="never run"):
        read_landmarks(write_predictions(tmp_path / "a.h5", [Call()]))
    assert not (tmp_path / "ran").exists()


def test_a_pickled_array_of_numbers_is_plain_data():
    array = plain_data(pickle.dumps(np.array([[1.5, np.float64(2)], [None, np.str_("é")]], object)))
    assert (array.shape, array.items) == ((2, 2), [1.5, 2, None, "é"])


@pytest.mark.parametrize("cause", ["past the limit", "link", "another file", "damaged"])
def test_an_h5_file_stays_within_itself_and_the_limit(tmp_path, cause):
    write_landmarks(kites(tmp_path), path := tmp_path / "a.h5")
    with h5py.File(path, "a") as file:
        del file[name := "df_with_missing/block0_values"]
        if cause == "link":
            file[name] = h5py.ExternalLink("b.h5", "values")
        elif cause == "another file":
            file.create_dataset(name, (5, 6), float, external=[(str(tmp_path / "b.raw"), 0, 240)])
        else:
            file.create_dataset(name, (10**6, 10**4), float, chunks=True)
    if cause == "damaged":
        path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(ValueError, match=cause):
        read_landmarks(path)


@pytest.mark.parametrize(("version", "shift"), [(1.2, 0), (1.0, 0.5)])
def test_a_sleap_project_prefers_labels_to_predictions(tmp_path, version, shift):
    images = touch_images(tmp_path, "a.png", "b.png")
    symmetry = {"source": 0, "target": 1, "type": {"py/reduce": [{}, {"py/tuple": [2]}]}}
    skeleton = {"nodes": [{"id": 1}, {"id": 0}], "links": [symmetry, {**symmetry, "type": {"py/id": 1}}]}
    about = {"skeletons": [skeleton], "nodes": [{"name": "right"}, {"name": "left"}]}
    tables = {
        "frames": ("video,frame_idx,instance_id_start,instance_id_end", [(0, 1, 0, 2), (0, 0, 2, 3)]),
        "instances": (
            "instance_type,skeleton,track,point_id_start,point_id_end",
            [(1, 0, -1, 0, 2), (0, 0, 0, 0, 2), (1, 0, -1, 2, 4)],
        ),
        "points": ("x,y,visible", [(30, 10, 1), (5, 5, 0)]),
        "pred_points": ("x,y,visible", [(1, 1, 1), (2, 2, 1), (3, 4, 1), (5, 6, 1)]),
    }
    with h5py.File(tmp_path / "a.slp", "w") as file:
        file.create_group("metadata").attrs.update(format_id=version, json=json.dumps(about))
        file["videos_json"] = [json.dumps({"backend": {"filenames": ["D:/lab/a.png", "D:/lab/b.png"]}})]
        file["tracks_json"] = ['[0, "female"]']
        for name, (fields, rows) in tables.items():
            file[name] = np.rec.fromrecords(rows, names=fields)
    labels = read_landmarks(tmp_path / "a.slp")
    assert_shapes(labels, np.array([[[10, 30], GAP], [[4, 3], [6, 5]]]) - shift)
    assert (labels.images, labels.scheme) == (images[::-1], Scheme(("left", "right"), pairs=((0, 1),)))
    assert (labels.column("status"), labels.column("individual")) == ([None, "proposed"], ["female", None])


@pytest.mark.parametrize("format", ["yolo", "dlc"])
def test_an_image_whose_first_object_was_rejected_is_copied_too(tmp_path, format):
    labels = kites(tmp_path, 2, object=[1, 2])
    write_landmarks(labels, tmp_path / "set", format)
    assert sorted(copy.name for copy in (tmp_path / "set").rglob("*.png")) == ["0.png", "1.png"]
