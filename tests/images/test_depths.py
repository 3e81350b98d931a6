import numpy as np
import pytest
import tifffile
from panel_kit import wing_model, wings
from PIL import Image

PICTURE = wings("test")[0][0]
SAME = {
    "sixteen.tif": PICTURE * np.uint16(257),
    "twelve.tif": PICTURE * np.uint16(12) + np.uint16(900),
    "float.tif": PICTURE / np.float32(7000) - 5,
    "alpha.png": np.dstack([PICTURE, np.full(PICTURE.shape[:2], 255, np.uint8)]),
}


@pytest.mark.parametrize("name", SAME)
def test_another_depth_or_range_gives_the_same_fit(tmp_path, name):
    if name.endswith("png"):
        Image.fromarray(SAME[name]).save(tmp_path / name)
    else:
        tifffile.imwrite(tmp_path / name, SAME[name], photometric="rgb")
    model = wing_model()
    np.testing.assert_allclose(model.fit(tmp_path / name).shape, model.fit(PICTURE).shape, atol=0.05)
