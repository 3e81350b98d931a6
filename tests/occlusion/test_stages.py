"""Each stage against a literal version of the paper's equations."""

import numpy as np
import pytest
import scipy
from occlusion_kit import cover, scenes

from napari_aam import FastRobustPCA
from napari_aam.occlusion.pca.outliers import _box_means


@pytest.fixture(scope="module", params=[(False, 20), (True, 20), (False, 90)])
def case(request):
    """A model with the paper's rules, its centred training samples, and a centred occluded sample."""
    colour, count = request.param
    images = scenes(count, colour)
    model = FastRobustPCA.train(images, "paper", sub_subspaces=44, sub_share=0.02)
    space = model.space
    samples = [space.layout.sample(image) - space.mean for image in (*images, cover(images[0])[0])]
    return model, np.array(samples[:-1], float), samples[-1]


def test_error_maps_are_equation_2(case):
    model, training, sample = case
    for points, errors in zip(model.sub_subspaces.points, model.sub_subspaces.errors(sample), strict=True):
        _, singular, directions = np.linalg.svd(training[:, :, points].reshape(len(training), -1), False)
        basis = directions[: np.searchsorted(np.cumsum(singular**2) / np.sum(singular**2), 0.95) + 1]
        values = sample[:, points].ravel()
        expected = abs(values - basis.T @ basis @ values).reshape(len(sample), -1).sum(axis=0)
        np.testing.assert_allclose(errors, expected, atol=0.05)


def test_selection_is_equations_3_and_4(case):
    model, _, sample = case
    errors, expected = model.sub_subspaces.errors(sample), {}
    for weight, n in zip(np.linspace(1.5, 0.5, 44), np.argsort(errors.mean(axis=1)), strict=True):
        discarded = (errors[n] > errors[n].mean() * weight) | (errors[n] > errors.mean())
        expected |= dict.fromkeys(model.sub_subspaces.points[n][~discarded])
    assert model.sub_subspaces.select(errors, 500, sample.shape[1]).tolist() == sorted(list(expected)[:500])


def test_refinement_is_equation_5_repeated(case):
    model, _, sample = case
    basis = model.space.subspace.basis.reshape(model.modes, *sample.shape).astype(float)
    points = start = np.arange(0, 2000, 2)
    for count in (900, 810, 729, 700, 700):
        rows = basis[:, :, points].reshape(model.modes, -1).T
        expected = np.linalg.lstsq(rows, sample[:, points].ravel())[0]
        errors = ((sample - np.tensordot(expected, basis, 1)) ** 2).sum(axis=0)
        points = points[np.argsort(errors[points])[:count]]
    coefficients, kept = model.space.refine(sample, start, 0.9, 0.7)
    assert sorted(kept) == sorted(points)
    np.testing.assert_allclose(coefficients, expected, rtol=1e-3, atol=0.1)


def test_sub_samplings_cover_the_whole_the_slices_and_the_quadrants(case):
    rows, columns = np.divmod(case[0].sub_subspaces.points[:11].astype(int), 60)
    assert np.ceil(np.ptp(rows, axis=1) / 8).tolist() == [6, 2, 2, 2, 6, 6, 6, 3, 3, 3, 3]
    assert np.ceil(np.ptp(columns, axis=1) / 10).tolist() == [6, 6, 6, 6, 2, 2, 2, 3, 3, 3, 3]


@pytest.mark.parametrize("radius", [1, 9, 10, 60])
def test_neighbourhoods_of_any_width_are_averaged_as_scipy_does(radius):
    plane = np.random.default_rng(0).uniform(-3, 3, (37, 101)).astype(np.float32)
    expected = scipy.ndimage.uniform_filter(plane, 2 * radius + 1, mode="nearest")
    np.testing.assert_allclose(_box_means(plane, radius), expected, atol=1e-5)
