from pathlib import Path

import numpy as np
import pytest
import tifffile

from napari_aam.batch.inputs import boxed_targets, images_to_fit


def test_patterns_folders_and_stacks_give_each_image_once(tmp_path):
    tifffile.imwrite(tmp_path / "10.tif", np.zeros((8, 8), np.uint8))
    tifffile.imwrite(tmp_path / "2.tif", np.zeros((2, 8, 8), np.uint8))
    found = images_to_fit([tmp_path / "*.tif", tmp_path]).images
    assert [(Path(image).name, getattr(image, "frame", None)) for image in found] == [
        ("2.tif", 0),
        ("2.tif", 1),
        ("10.tif", None),
    ]


@pytest.mark.parametrize(
    "text",
    ["image,x0,y0,x1,y1\nleft/a.png,1.5,2,30,40\n", "\ufeffX0;Y0;X1;Y1;File\r\n1,5;2;30;40;left\\a.png\r\n"],
)
def test_boxes_are_rows_then_columns_and_other_images_have_none(tmp_path, text):
    (tmp_path / "boxes.csv").write_bytes(text.encode())
    left, right = boxed_targets([Path("left/a.png"), Path("right/a.png")], tmp_path / "boxes.csv")
    assert left.box.tolist() == [[2, 1.5], [40, 30]]
    assert right.box is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,x0,y0,x1,y1\na.png,1,2,30,40\n", "may be"),
        ("image,x,y,w,h\na.png,1,2,3,4\n", "needs the columns"),
    ],
)
def test_an_unclear_table_is_refused(tmp_path, text, message):
    (tmp_path / "boxes.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        boxed_targets([Path("left/a.png"), Path("right/a.png")], tmp_path / "boxes.csv")
