"""What exports must look like for the programs that read them. Each value was checked in that program."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from formats_kit import assert_shapes, read_text, touch_images
from image_kit import set_rotation
from PIL import Image, ImageOps

from napari_aam import ImageFile, Labels, Scheme, list_images, read_landmarks, write_landmarks
from napari_aam.project.sources import read_training_labels

KITE = np.array([[10.0, 20], [20, 50], [50, 40], [35, 10]])


def kites(folder, *names, **columns):
    shapes = [KITE + number for number in range(len(names))]
    return Labels(touch_images(folder, *names), shapes, Scheme.numbered(4), columns)


def keys(path):
    return [line for line in path.read_text().splitlines() if "=" in line and not line.startswith("COMMENT=")]


def marked_photograph(folder, tag):
    """A photograph with one bright spot, and labels whose first point is on it."""
    exif, pixels = Image.Exif(), np.zeros((60, 80), np.uint8)
    exif[274], pixels[10, 20] = tag, 255
    Image.fromarray(pixels).save(folder / "a.jpg", exif=exif, quality=100)
    return Labels([folder / "a.jpg"], [KITE], Scheme.numbered(4))


def brightest_xy(image):
    return [int(at) for at in np.unravel_index(np.argmax(image), image.size[::-1])[::-1]]


@pytest.mark.parametrize(
    ("name", "scale", "expected"),
    [
        ("wing", 0.5, ["IMAGE=wing.png", "ID=wing", "SCALE=0.5"]),
        ("CICHLID_1", None, ["ID=CICHLID_1", "IMAGE=CICHLID_1.png"]),
        ("f_SCALE", 0.5, ["SCALE=0.5", "IMAGE=f_SCALE.png", "ID=f_SCALE"]),
        ("f_SCALE", None, ["SCALE=1.0", "IMAGE=f_SCALE.png", "ID=f_SCALE"]),
        ("film=2", None, ["IMAGE=film_2.png", "ID=film_2"]),
    ],
)
def test_geomorph_finds_each_key_before_a_name_that_holds_it(tmp_path, name, scale, expected):
    labels = kites(tmp_path, f"{name}.png", scale=[scale])
    write_landmarks(labels, tmp_path / "a.tps")
    assert keys(tmp_path / "a.tps") == ["LM=4", *expected]
    back = read_landmarks(tmp_path / "a.tps")
    assert (back.images, back.column("id"), back.column("scale")) == (labels.images, [name], [scale])


def test_a_tps_file_has_one_unit(tmp_path):
    labels = kites(tmp_path, "a.png", "b.png", "c.png", scale=[0.5, 250, 3], unit=["mm", "µm", "ticks"])
    write_landmarks(labels, tmp_path / "a.tps")
    assert [line for line in keys(tmp_path / "a.tps") if "SCALE" in line] == ["SCALE=0.5", "SCALE=0.25"]
    back = read_landmarks(tmp_path / "a.tps")
    assert (back.column("scale"), back.column("unit")) == ([0.5, 0.25, 3], ["mm", "mm", "ticks"])


@pytest.mark.parametrize("tag", range(1, 9))
def test_coco_is_in_the_upright_photograph(tmp_path, tag):
    labels = marked_photograph(tmp_path, tag)
    write_landmarks(labels, tmp_path / "a.json")
    data, seen = (
        json.loads((tmp_path / "a.json").read_text()),
        ImageOps.exif_transpose(Image.open(labels.images[0])),
    )
    assert (data["images"][0]["width"], data["images"][0]["height"]) == seen.size
    assert data["annotations"][0]["keypoints"][:2] == brightest_xy(seen)
    assert_shapes(read_landmarks(tmp_path / "a.json"), labels.shapes)


def test_a_deeplabcut_table_names_images_from_the_projects_root(tmp_path):
    labels = kites(tmp_path / "001", "a.png", "=b.png")
    write_landmarks(labels, tmp_path / "001" / "CollectedData_me.csv", "dlc")
    rows = list(csv.reader((tmp_path / "001" / "CollectedData_me.csv").read_text().splitlines()))
    assert [row[0] for row in rows[3:]] == ["labeled-data/001/a.png", "labeled-data/001/=b.png"]


def test_a_deeplabcut_folder_has_upright_stills_that_are_not_labelled_again(tmp_path):
    turned, stack = marked_photograph(tmp_path, 6), np.zeros((5, 60, 80), np.uint16)
    stack[2, 10, 20] = 4000
    tifffile.imwrite(tmp_path / "stack.tif", stack)
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "fit.partial").touch()
    frame = ImageFile(tmp_path / "stack.tif", frame=2)
    write_landmarks(Labels([*turned.images, frame], [KITE] * 2, turned.scheme), tmp_path / "out", "dlc")
    rows = list(csv.reader((tmp_path / "out" / "CollectedData_napari-aam.csv").read_text().splitlines()))[3:]
    assert [row[0] for row in rows] == ["labeled-data/out/a.png", "labeled-data/out/stack.frame2.png"]
    for name, x, y, *_ in rows:
        assert brightest_xy(Image.open(tmp_path / name.partition("/")[2])) == [float(x), float(y)]
    assert [path.name for path in list_images(tmp_path)] == ["a.jpg", "stack.tif"]
    copied = read_landmarks(tmp_path / "out")
    write_landmarks(copied, tmp_path / "out", "dlc")
    assert [path.name for path in list_images(tmp_path / "out")] == ["a.png", "stack.frame2.png"]


def test_deeplabcut_predictions_are_in_the_upright_video(tmp_path):
    av = pytest.importorskip("av")
    with av.open(tmp_path / "clip.mp4", "w") as container:
        stream = container.add_stream("mpeg4", rate=10, width=80, height=60)
        set_rotation(stream, -90)
        for _ in range(3):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((60, 80, 3), np.uint8))))
        container.mux(stream.encode())
    text = "scorer,n,n,n\nbodyparts,tip,tip,tip\ncoords,x,y,likelihood\n0,49,20,1\n1,49,21,1\n"
    assert_shapes(read_text(tmp_path, "clipDLC_resnet.csv", text), [[[10, 20]], [[10, 21]]])


@pytest.mark.parametrize("format", ["pts", "ljson"])
def test_a_second_export_sets_aside_the_files_of_removed_objects(tmp_path, format):
    labels, out = kites(tmp_path, "a.png", "a.png", "b.png", "c.png"), tmp_path / "out"
    write_landmarks(labels.select([3]), out, format)
    write_landmarks(labels.select([0, 1, 2]), out, format)
    (out / f"mine.{format}").write_text("")
    notes = write_landmarks(labels.select([0]), out, format)
    assert sorted(file.stem for file in out.glob(f"*.{format}")) == ["a", "c", "mine"]
    assert (out / f"b.{format}.old").exists()
    assert f"a.object2.{format}" in " ".join(notes)


@pytest.mark.parametrize("format", ["csv", "long", "coco", "tps"])
def test_skipped_rows_are_not_trained_on(tmp_path, format):
    labels = kites(tmp_path, "a.png", "b.png", status=["confirmed", "skipped"])
    write_landmarks(labels, tmp_path / "out.txt", format)
    assert read_training_labels(tmp_path / "out.txt").images == labels.images[:1]


@pytest.mark.parametrize("format", ["tps", "coco", "ljson"])
@pytest.mark.parametrize("curves", [[(1, 2, 3, 1)], [(0, 1, 2, 3, 0)], [(3, 0, 1, 3), (1, 2)]])
def test_closed_curves_come_back(tmp_path, format, curves):
    labels = replace(kites(tmp_path, "a.png"), scheme=Scheme(tuple("1234"), curves=curves))
    write_landmarks(labels, tmp_path / "out", format)
    back = read_landmarks(tmp_path / "out")
    assert back.scheme.curves == tuple(curves)
    assert_shapes(back, labels.shapes)


def test_outlines_are_closed_however_their_points_are_counted(tmp_path):
    touch_images(tmp_path, "a.png")
    square, record = "10 10\n30 10\n30 30\n10 30\n", "LM=0\nOUTLINES=1\nPOINTS={}\n{}IMAGE=a.png\n"
    denser = "10 10\n20 10\n30 10\n30 30\n10 30\n"
    text = record.format(4, square) + record.format(5, square + "10 10\n") + record.format(5, denser)
    labels = read_text(tmp_path, "a.tps", text)
    assert labels.scheme.curves == ((0, 1, 2, 3, 0),)
    assert_shapes(labels, [[[90, 10], [90, 30], [70, 30], [70, 10]]] * 3)
    write_landmarks(labels, tmp_path / "b.tps")
    assert keys(tmp_path / "b.tps")[:3] == ["LM=0", "OUTLINES=1", "POINTS=4"]
    assert labels.scheme.select([1, 2, 3]).curves == ((0, 1, 2, 0),)


def test_stereomorphs_curves_run_between_its_landmarks(tmp_path):
    touch_images(tmp_path, "a.png", "b.png")
    shapes = (
        "<shapes type=list>\n<landmarks.pixel type=matrix >\nA\t0\t5\nB\t38\t5\n</landmarks.pixel>\n"
        "<curves.pixel type=list>\n<{0} type=matrix >\n{1}</{0}>\n</curves.pixel>\n</shapes>\n"
    )
    (tmp_path / "a.txt").write_text(shapes.format("Back", "0\t5\n1\t5\n38\t5\n"))
    (tmp_path / "b.txt").write_text(shapes.format("Eye ring", "38\t5\n48\t5\n48\t15\n38\t5\n"))
    labels = read_landmarks(tmp_path)
    assert labels.scheme.curves == ((0, *range(2, 20), 1), (1, *range(20, 38), 1))
    assert labels.names[20] == "Eye ring 1"
    np.testing.assert_allclose(labels.shapes[0, 2:20], [[5, x] for x in range(2, 38, 2)])
