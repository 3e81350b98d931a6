"""Large JPEG files have a quicker decoder, which must agree with Pillow."""

import numpy as np
import pytest
from PIL import Image

from napari_aam import read_image
from napari_aam.images.decoders import pillow

PICTURE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (61, 83, 3), np.uint8))
SAVED = [
    ("RGB", {}),
    ("RGB", {"subsampling": 1, "progressive": True}),
    ("RGB", {"keep_rgb": True}),
    ("RGB", {"format": "MPO", "save_all": True, "append_images": [PICTURE.rotate(90)]}),
    ("L", {}),
    ("CMYK", {}),
]


@pytest.mark.parametrize(("mode", "options"), SAVED)
def test_the_pixels_are_those_of_pillow(tmp_path, monkeypatch, mode, options):
    PICTURE.convert(mode).save(path := tmp_path / "photograph.jpg", **options)
    expected = read_image(path)
    monkeypatch.setattr(pillow, "_LARGE_PIXELS", 0)
    np.testing.assert_array_equal(read_image(path), expected, strict=True)


@pytest.mark.parametrize(("mode", "options"), SAVED)
def test_a_file_that_is_cut_short_is_refused(tmp_path, monkeypatch, mode, options):
    PICTURE.convert(mode).save(path := tmp_path / "photograph.jpg", **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])
    monkeypatch.setattr(pillow, "_LARGE_PIXELS", 0)
    with pytest.raises(OSError, match="Cannot read"):
        read_image(path)
