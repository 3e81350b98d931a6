import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from napari_aam.images.bilinear import interpolate


@pytest.mark.parametrize("count", [0, 1, 7, 16, 45])
def test_samples_are_bilinear_and_repeat_the_border(count):
    random = np.random.default_rng(0)
    plane = random.random((9, 13), np.float32)
    places = random.uniform(-3, 16, (2, count)).astype(np.float32)
    expected = map_coordinates(plane, places, order=1, mode="nearest")
    values = np.empty(count, np.float32)
    interpolate(plane, *places, np.empty(count, np.uint32), values)
    np.testing.assert_allclose(values, expected, atol=1e-5)
