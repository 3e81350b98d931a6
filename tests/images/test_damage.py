import random

import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_aam import frames_of, read_image
from napari_aam.images.info import ImageInfo

PIXELS = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", ["png", "jpg", "bmp", "tif"])
def test_a_spoiled_image_has_pixels_or_is_refused_with_a_cause(tmp_path, suffix):
    Image.fromarray(PIXELS).save(tmp_path / f"whole.{suffix}")
    whole, chance, refused = (tmp_path / f"whole.{suffix}").read_bytes(), random.Random(0), 0
    for number in range(80):
        at, path = chance.randrange(200), tmp_path / f"{number}.{suffix}"
        path.write_bytes(whole[:at] + bytes([chance.choice([0, 2, 57])]) + whole[at + 1 :] * (number % 8 > 0))
        try:
            assert read_image(frames_of(path)[0]).size
        except (ValueError, OSError) as error:
            assert path.name in str(error) and not str(error).endswith(": .")
            refused += 1
    assert refused


def test_a_tiff_of_an_unknown_bit_depth_is_not_an_empty_image(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PIXELS[..., 0].astype(np.float32))
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        file.pages[0].tags["BitsPerSample"].overwrite(57)
    with pytest.raises(ValueError, match=r"a\.tif"):
        read_image(tmp_path / "a.tif")


def test_a_header_cannot_claim_endless_frames():
    with pytest.raises(ValueError, match="past the limit"):
        ImageInfo((8, 8), frames=10**9)
