import pytest
from formats_kit import read_text, touch_images

from napari_aam import read_landmarks
from napari_aam.formats.options import LabelWarning


def read_naming(folder, *names, **options):
    rows = "".join(f"{name},top-left,{at},5\n" for at, name in enumerate(names))
    return read_text(folder, "labels.csv", f"image,origin,a_x,a_y\n{rows}", **options)


def test_by_path_then_name_then_stem_in_any_case_and_slash(tmp_path):
    images = touch_images(
        tmp_path, "a/1.png", "b/1.png", "deep/er/2.PNG", "3.png", "3.jpg", "4.5.jpg", "e\u0301.png"
    )
    labels = read_naming(tmp_path, "a/1.png", "D:\\work\\B\\1.png", "2.png", "old/3.JPG", "4.5", "\xe9.tif")
    assert labels.images == images[:3] + images[4:]
    assert not labels.notes


def test_unmatched_and_ambiguous_records_stay_and_are_listed(tmp_path):
    touch_images(tmp_path, "a/1.png", "b/1.png", "2.png", "spare.png")
    with pytest.warns(LabelWarning):
        labels = read_naming(tmp_path, "1.png", "2.png", "gone.png")
    assert (len(labels), labels.unmatched) == (3, (0, 2))
    assert "1.png (a/1.png or b/1.png)" in labels.notes[0]
    assert "gone.png" in labels.notes[1]


def test_a_record_does_not_take_the_image_of_its_namesake(tmp_path):
    touch_images(tmp_path, "a/1.png", "2.png")
    with pytest.warns(LabelWarning):
        assert read_naming(tmp_path, "a/1.png", "b/1.png", "c/2.png", "d/2.png").unmatched == (1, 2, 3)


def test_a_neighbouring_folder_is_searched_only_if_it_is_for_images(tmp_path):
    [other] = touch_images(tmp_path, "another study/1.png")
    assert read_naming(tmp_path / "annotations", "1.png").unmatched == (0,)
    [image] = touch_images(tmp_path, "images/val/1.png")
    assert read_naming(tmp_path / "annotations", "1.png").images == [image]
    assert read_naming(tmp_path / "annotations", "1.png", images=other.parent).images == [other]


def test_a_few_namesakes_next_door_are_not_taken_for_the_images(tmp_path):
    touch_images(tmp_path, "images/1.png", "old scans of another study/2.png")
    labels = read_naming(tmp_path / "annotations", "1.png", "2.png", "3.png")
    assert labels.unmatched == (0, 1, 2)
    assert f"occur in {tmp_path / 'images'}" in labels.notes[0]


def test_a_nested_folder_of_files_with_junk(tmp_path):
    images = touch_images(tmp_path, "a/1.png", "b/1.jpg")
    for name in ("a/1.pts", "b/1.PTS"):
        (tmp_path / name).write_text("n_points: 1\n{\n5 6\n}")
    (tmp_path / "a/._1.pts").write_bytes(b"\0\5")
    (tmp_path / "sizes.csv").write_text("id,x0,y0,x1,y1\n1,2,3,4,5")
    assert read_landmarks(tmp_path).images == images


def test_two_versions_of_a_set_in_one_folder_are_not_added_up(tmp_path):
    read_naming(tmp_path, "1.png", "2.png")
    (tmp_path / "copy.csv").write_bytes((tmp_path / "labels.csv").read_bytes())
    with pytest.raises(ValueError, match="More than one file"):
        read_landmarks(tmp_path)


def test_a_large_set_reads_without_its_images(tmp_path):
    labels = read_naming(tmp_path, *(f"{number}.png" for number in range(1500)))
    assert (labels.images[-1], labels.images[:1]) == (tmp_path / "1499.png", [tmp_path / "0.png"])
    assert len(list(labels.images)) == len(labels.unmatched) == 1500
