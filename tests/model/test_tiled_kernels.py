"""The kernels that work in tiles against plain NumPy, at sizes that leave every kind of remainder."""

import numpy as np
import pytest
from scipy import signal

from napari_aam.model.experts import correlate
from napari_aam.model.packed_basis import PackedBasis
from napari_aam.model.sample_grid import SampleGrid


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


@pytest.mark.parametrize("modes", [0, 1, 8, 13])
@pytest.mark.parametrize("length", [5, 32, 211, 1100])
def test_a_packed_basis_multiplies_as_the_exact_one_does(modes, length):
    basis, samples, weights, mean = normal(modes, length), normal(3, length), normal(3, modes), normal(length)
    packed = PackedBasis.of(basis)
    projections, textures = packed.project_and_synthesise(samples, mean, weights)
    np.testing.assert_allclose(projections, samples @ basis.T, atol=1.3e-4 * length**0.5)
    np.testing.assert_allclose(packed.project(samples), projections, atol=1e-5)
    np.testing.assert_allclose(textures, mean + weights @ basis, atol=1e-3)
    np.testing.assert_array_equal(packed.synthesise(mean, weights), textures)


def test_cross_products_keep_to_their_own_segment():
    segments = np.repeat(range(4), [37, 0, 16, 3])
    vertices = np.array([[0, 1, 2], [1, 2, 3], [2, 3, 4], [4, 0, 1]])
    places = np.indices((7, 8)).reshape(2, -1).T
    grid = SampleGrid.of_cells(5, vertices, segments, normal(3, 56), places, 1)
    basis, gradients = normal(11, 56), normal(2, 2, 56)
    expected = [basis @ grid.jacobian(gradient, np.eye(10)).T for gradient in gradients]
    np.testing.assert_allclose(grid.cross(gradients, PackedBasis.of(basis)), expected, atol=2e-3)


@pytest.mark.parametrize("count", [1, 2, 7, 9])
@pytest.mark.parametrize("span", [(3, 4), (15, 15), (9, 40)])
def test_any_number_of_filters_is_correlated(count, span):
    windows, filters = normal(2, *span, 8), normal(2, count, 3, 4, 8)
    expected = [
        [signal.correlate(window, one, "valid")[..., 0] for one in own]
        for window, own in zip(windows, filters, strict=True)
    ]
    np.testing.assert_allclose(correlate(windows, filters), expected, atol=1e-3)


def test_a_coarsened_basis_keeps_the_energy_that_it_explains():
    basis = np.linalg.qr(normal(10_000, 20))[0].T.astype(np.float32)
    samples = normal(4, 20) @ basis + normal(4, 10_000) / 100
    exact, rough = samples @ basis.T, PackedBasis.of(basis).coarsened().project(samples)
    np.testing.assert_allclose(np.vecdot(rough, rough), np.vecdot(exact, exact), rtol=3e-4)
