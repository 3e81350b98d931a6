import numpy as np
import pytest
import tifffile
from model_kit import SAMPLE
from panel_kit import distance, wings

import napari_aam as aam
from napari_aam.cli import main


def test_one_channel_of_a_stack_trains_from_a_table_with_y_up(tmp_path):
    images, shapes = (part[:4] for part in wings("train"))
    stack = np.zeros((4, 5, *images.shape[1:3]), np.uint16)
    stack[:, 2] = images[..., 1] * np.uint16(200)
    (tmp_path / "elsewhere").mkdir()
    tifffile.imwrite(tmp_path / "elsewhere/stack.tif", stack, imagej=True, metadata={"axes": "TCYX"})
    rows = [
        f"stack.tif,{frame},{slot},{column},{images.shape[1] - row}"
        for frame, shape in enumerate(shapes)
        for slot, (row, column) in enumerate(shape)
    ]
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/a.csv").write_text("\n".join(["image,frame,landmark,x,y", *rows]))
    options = ["--channel", "2", "--y", "up", "--images", str(tmp_path / "elsewhere"), "--levels", "2"]
    with pytest.raises(SystemExit, match="0"):
        main(["train", str(tmp_path / "labels/a.csv"), "-o", str(tmp_path / "m.aam"), *options])
    model = aam.load_model(tmp_path / "m.aam")
    assert (model.image_count, len(model.levels)) == (4, 2)
    assert distance(model.fit(stack[3, 2]).shape, shapes[3]) < 1.5


def test_a_pattern_that_matches_no_image_is_refused(tmp_path, capsys):
    patterns = ["--disturbed", "wing_3[12].jpg", "--disturbed", "*glasses*"]
    with pytest.raises(SystemExit, match="1"):
        main(["train", str(SAMPLE / "test"), "-o", str(tmp_path / "m.aam"), *patterns])
    assert "*glasses* matches none" in capsys.readouterr().err
