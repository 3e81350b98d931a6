"""Points end up on the right images and frames, or the import stops with the likely cause."""

import base64
import json
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from formats_kit import assert_shapes, copy_wings, read_text, touch_images
from PIL import Image

from napari_aam import read_image, read_landmarks, write_landmarks
from napari_aam.formats.options import LabelWarning


@pytest.fixture
def wings(tmp_path):
    return copy_wings(tmp_path)


def write_tps(wings, xy, extra=""):
    path = wings.images[0].with_name("t.tps")
    records = [
        f"LM={len(shape)}\n" + "".join(f"{x} {y}\n" for x, y in shape) + f"IMAGE={image.name}\n{extra}"
        for image, shape in zip(wings.images, xy, strict=True)
    ]
    path.write_text("".join(records))
    return path


def y_up(wings):
    return wings.shapes[..., ::-1] * [1, -1] + [0, 300]


def test_a_tps_file_with_y_down_is_stopped_until_that_is_said(wings):
    path = write_tps(wings, wings.shapes[..., ::-1])
    with pytest.raises(ValueError, match=r"do not sit on their images.*--y down"):
        read_landmarks(path)
    assert_shapes(read_landmarks(path, y="down"), wings.shapes)
    assert len(read_landmarks(path, check_placement=False)) == len(wings)


@pytest.mark.parametrize("scale", [0.01, 0.1, 0.27, 0.5])
def test_lengths_are_stopped_until_their_scale_is_given(wings, scale):
    path = write_tps(wings, y_up(wings) * scale)
    with pytest.raises(ValueError, match="--units physical"):
        read_landmarks(path)
    assert_shapes(read_landmarks(path, units="physical", scale=scale), wings.shapes)


@pytest.mark.parametrize("wrong", [[3], [0, 4, 9], [1, 3, 5, 7, 9]])
@pytest.mark.parametrize(
    ("mistake", "cause"),
    [(lambda xy: xy * [1, -1] + [0, 300], "y counts down"), (lambda xy: xy / 2, "about 0.5 of")],
)
def test_a_mistake_in_some_records_is_stopped_and_they_are_named(tmp_path, mistake, cause, wrong):
    wings = copy_wings(tmp_path, 12)
    xy = y_up(wings)
    xy[wrong] = mistake(xy[wrong])
    path = write_tps(wings, xy)
    with pytest.raises(ValueError, match=cause) as error:
        read_landmarks(path)
    assert {row for row, image in enumerate(wings.images) if image.name in str(error.value)} == {*wrong}
    assert len(read_landmarks(path, check_placement=False)) == 12


def test_a_few_photographs_that_were_labelled_turned_are_named(tmp_path):
    wings = copy_wings(tmp_path, 12)
    path, exif = write_tps(wings, y_up(wings)), Image.Exif()
    exif[0x0112] = 3
    for row in (2, 5):
        Image.open(wings.images[row]).rotate(180).save(wings.images[row], exif=exif)
    with pytest.raises(ValueError, match=rf"2 records \({wings.images[2].name}.*tag"):
        read_landmarks(path, exif="stored")
    assert len(read_landmarks(path, exif="turned")) == 12


def test_a_mirrored_proposal_does_not_stop_a_file_of_fits(tmp_path):
    wings = copy_wings(tmp_path, 12)
    wings.shapes[3, :, 0] = 300 - wings.shapes[3, :, 0]
    write_landmarks(replace(wings, columns={"status": ["proposed"] * 12}), tmp_path / "fits.csv")
    assert_shapes(read_landmarks(tmp_path / "fits.csv"), wings.shapes)


def test_true_mirror_images_and_small_specimens_raise_no_alarm(tmp_path):
    wings = copy_wings(tmp_path, 12)
    for row in (1, 2, 7):
        Image.fromarray(read_image(wings.images[row])[::-1]).save(wings.images[row])
        wings.shapes[row, :, 0] = 299 - wings.shapes[row, :, 0]
    image = Image.open(wings.images[4]).copy()
    image.paste(image.resize((200, 150)))
    image.save(wings.images[4])
    wings.shapes[4] /= 2
    assert_shapes(read_landmarks(write_tps(wings, y_up(wings))), wings.shapes)


def test_stereomorphs_export_is_named(wings):
    xy = y_up(wings)
    xy[..., 1] -= xy[..., 1].min(axis=1, keepdims=True)
    with pytest.raises(ValueError, match="StereoMorph"):
        read_landmarks(write_tps(wings, xy))


def test_any_format_is_checked(wings, tmp_path):
    write_landmarks(replace(wings, shapes=wings.shapes[..., ::-1]), tmp_path / "swapped.xml")
    with pytest.raises(ValueError, match="--axes yx"):
        read_landmarks(tmp_path / "swapped.xml")
    write_landmarks(wings, tmp_path / "t.json")
    for image in wings.images:
        Image.open(image).resize((160, 120)).save(image)
    with pytest.raises(ValueError, match="resized"):
        read_landmarks(tmp_path / "t.json")


@pytest.mark.parametrize("name", ["leaves", "prawns", "mice", "treadmill", "chests"])
def test_hard_sets_raise_no_alarm(shared, name):
    assert not read_landmarks(shared / "data" / name / "train.csv", y="down").unmatched


def labelme(path, shapes, image, embedded=None):
    data = embedded and base64.b64encode(embedded.read_bytes()).decode()
    path.write_text(json.dumps({"shapes": shapes, "imagePath": image, "imageData": data}))


def points(xy, **more):
    return [{"label": f"p{n}", "points": [point], **more} for n, point in enumerate(np.asarray(xy).tolist())]


def test_renamed_labelme_files_follow_their_own_names(wings, tmp_path):
    for row, image in enumerate(wings.images):
        labelme(image.with_suffix(".json"), points(wings.shapes[row, :, ::-1]), wings.images[row - 1].name)
    assert list(read_landmarks(tmp_path).images) == list(wings.images)
    wings.images[2].unlink()
    with pytest.warns(LabelWarning, match="No image was found"):
        assert read_landmarks(tmp_path).unmatched == (2,)


def test_labelmes_own_copy_of_the_image_decides(wings, tmp_path):
    for row, image in enumerate(wings.images):
        path = wings.images[row - 1].with_suffix(".json")
        labelme(path, points(wings.shapes[row, :, ::-1]), image.name, image)
    assert list(read_landmarks(tmp_path).images) == [*wings.images[1:], wings.images[0]]


XY = [[12, 9], [41, 14], [50, 40], [28, 42]]
SHAPE = np.array(XY)[:, ::-1]


def test_labelme_boxes_tell_objects_apart_and_polylines_are_landmarks(tmp_path):
    touch_images(tmp_path, "a.png")
    boxes = [{"label": "o", "shape_type": "rectangle", "points": [[x, 45], [x + 45, 5]]} for x in (8, 68)]
    line = {"label": "edge", "shape_type": "linestrip", "points": XY}
    labelme(tmp_path / "a.json", [*boxes, line, *points(XY), *points(np.add(XY, [60, 0]))], "a.png")
    with pytest.warns(LabelWarning, match="edge"):
        assert_shapes(read_landmarks(tmp_path), [SHAPE, np.add(SHAPE, [0, 60])])
    labelme(tmp_path / "a.json", [line], "a.png")
    assert_shapes(read_landmarks(tmp_path), [SHAPE])


def test_cvat_polylines_are_landmarks(tmp_path):
    line = '<polyline label="edge" points="12,9;41,14;50,40;28,42"/>'
    text = f'<annotations><image name="a.png">{line}</image></annotations>'
    assert_shapes(read_text(tmp_path, "t.xml", text), [SHAPE])


def test_coco_categories_with_one_skeleton_are_read_together_in_order(tmp_path):
    data = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "annotations": [{"image_id": 1, "category_id": n % 2, "keypoints": [n, 5, 2]} for n in range(3)],
        "categories": [
            {"id": n, "name": name, "keypoints": ["nose"]} for n, name in enumerate(["cat", "dog"])
        ],
    }
    labels = read_text(tmp_path, "t.json", json.dumps(data))
    assert_shapes(labels, [[[5, 0]], [[5, 1]], [[5, 2]]])
    assert list(labels.column("category")) == ["cat", "dog", "cat"]
    with pytest.warns(LabelWarning):
        assert_shapes(read_landmarks(tmp_path / "t.json", kind="dog"), [[[5, 1]]])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a1.txt", "12,9\n41,14\n50,40\n28,42\n2\n1\n3\n"),
        ("7.txt", "a1\n12.0 , 9.0\n41.0 , 14.0\n50.0 , 40.0\n28.0 , 42.0\n"),
        ("a1.txt", "12.0\n9.0\n41.0\n14.0\n50.0\n40.0\n28.0\n42.0\n"),
        ("a1.txt", "4 12 9 41 14 50 40 28 42\n"),
        ("a1.txt", "4\n12 9\n41 14\n50 40\n28 42\n"),
    ],
)
def test_lists_of_numbers(tmp_path, name, text):
    [image, _] = touch_images(tmp_path, "a1.png", "7.png")
    labels = read_text(tmp_path, name, text)
    assert_shapes(labels, [SHAPE])
    assert list(labels.images) == [image]


def results(header, rows):
    lines = [f"{row},{x},{y}" for row in rows for x, y in XY]
    return "\n".join([f" ,{header},X,Y", *(f"{n},{line}" for n, line in enumerate(lines, 1))])


def test_imagej_points_find_their_plane_of_a_hyperstack(tmp_path):
    planes = np.arange(6, dtype=np.uint8).reshape(2, 3, 1, 1) * np.ones((60, 60), np.uint8)
    tifffile.imwrite(tmp_path / "s.tif", planes, imagej=True, metadata={"axes": "TZYX"})
    text = results("Label,Slice,Frame", ["s.tif,2,1", "s.tif,2,2", "s.tif,3,2"])
    assert [read_image(image)[0, 0] for image in read_text(tmp_path, "r.csv", text).images] == [1, 4, 5]


def test_imagej_sequences_name_their_files_after_the_colon(tmp_path):
    images = touch_images(tmp_path, "wing1.png", "wing2.png")
    text = results("Label,Slice", ["wings:wing1,1", "wings:0002-0020-0010:wing2,2"])
    assert list(read_text(tmp_path, "r.csv", text).images) == images


@pytest.mark.parametrize("name", ["Results.csv", "wings.csv"])
def test_imagej_results_of_several_images_need_a_label(tmp_path, name):
    touch_images(tmp_path, "wing1.png", "wing2.png")
    with pytest.raises(ValueError, match="Display label"):
        read_text(tmp_path, name, results("Area", ["0", "0"]))


def test_a_fit_that_its_file_calls_failed_may_lie_off_its_image(tmp_path):
    touch_images(tmp_path, "a.png")
    table = "image,failed,origin,1_x,1_y,2_x,2_y\na.png,{},top-left,-30,900,700,-40\n"
    (tmp_path / "fits.csv").write_text(table.format(False))
    with pytest.raises(ValueError, match="do not sit on their images"):
        read_landmarks(tmp_path / "fits.csv")
    (tmp_path / "fits.csv").write_text(table.format(True))
    assert read_landmarks(tmp_path / "fits.csv").shapes[0, 0].tolist() == [900, -30]
