from dataclasses import replace

import numpy as np
import pytest
from model_kit import box_of, error, sample, trained, transformed
from scipy import ndimage

from napari_aam.fitting.fitters import GAUSS_NEWTON
from napari_aam.model.procrustes import fit_similarity
from napari_aam.model.shape import POSE
from napari_aam.training.presets import FEATURES, WARPS


@pytest.mark.parametrize("fitter", GAUSS_NEWTON)
@pytest.mark.parametrize("angle", [0, 2])
def test_known_parameters_are_recovered_from_a_synthesised_instance(fitter, angle):
    model = trained(preset="classic", appearance_modes=3, shape_modes=3)
    image, truth = model.instance(shape=[1.2, -0.8, 0.6], appearance=[0.5, -0.3])
    # Continue the texture past the outline, as a real object's surroundings do.
    image = image[*ndimage.distance_transform_edt(image == 0, return_indices=True)[1]]
    image[:20], image[-20:] = 0, 1  # An image's own range sets its scale of grey.
    image, truth = transformed(image, truth, angle)
    start = fit_similarity(model.shape.mean, truth)(model.shape.mean) + np.array([2, -1.5])
    fit = model.fit(image, start=start, fitter=fitter, iterations=60)
    assert error([fit.shape], truth[None]) < 0.001 < 0.05 * error([start], truth[None])
    local = fit_similarity(model.shape.mean, fit.shape).inverse(fit.shape)
    found = model.shape.project(local)[POSE : POSE + 3] / np.sqrt(model.shape_variances)
    np.testing.assert_allclose(found, [1.2, -0.8, 0.6], atol=0.1)


@pytest.mark.parametrize("features", FEATURES)
@pytest.mark.parametrize("warp", WARPS)
def test_warps_features_and_fitters_combine_freely(warp, features):
    model, (images, truths) = trained(warp=warp, features=features, size=100, levels=2), sample("test")
    starts = [fit_similarity(model.shape.mean, truth)(model.shape.mean) + 1.5 for truth in truths[:4]]
    for fitter in model.fitters:
        fits = model.fit_many(images[:4], starts=starts, fitter=fitter, iterations=8)
        assert error([fit.shape for fit in fits], truths[:4]) < 0.9 * error(starts, truths[:4]), fitter


@pytest.mark.parametrize("fitter", GAUSS_NEWTON)
def test_a_block_of_fits_equals_the_same_one_by_one(fitter):
    model, (images, truths) = trained(preset="classic", size=60), sample("test")
    options = {"fitter": fitter, "iterations": 4}
    together = model.fit_many(images[:4], starts=truths[:4] + 2, **options)
    for image, truth, fit in zip(images, truths, together, strict=False):
        np.testing.assert_allclose(model.fit(image, start=truth + 2, **options).shape, fit.shape, atol=0.02)


def test_no_tolerance_runs_every_iteration_and_the_best_is_kept():
    model, (images, truths) = trained(preset="classic", size=60), sample("test")
    fit = model.fit(images[0], box=box_of(truths[0]), iterations=25, tolerance=0)
    assert [step.level for step in fit.steps] == [0] * 26 + [1] * 26
    best = min(fit.steps[26:], key=lambda step: step.cost)
    assert fit.cost == best.cost and (fit.shape == best.shape).all()
    assert len(model.fit(images[0], box=box_of(truths[0]), iterations=200).steps) < 200


@pytest.mark.parametrize("fitter", GAUSS_NEWTON)
def test_a_lost_fit_is_finite_and_says_so(fitter):
    model, (images, truths) = trained(preset="classic", size=60), sample("test")
    away = model.fit(images[0], start=truths[0] + 5000, fitter=fitter)
    noise = model.fit(np.random.default_rng(0).random((300, 300)), start=truths[0], fitter=fitter)
    assert away.stopped == "left the image"
    for fit in (away, noise):
        assert fit.failed and np.isfinite([*fit.shape.ravel(), *fit.uncertainty, fit.cost]).all()


@pytest.mark.parametrize("unit_steps", [False, True])
@pytest.mark.parametrize("fitter", GAUSS_NEWTON)
def test_every_fitter_converges_on_unseen_images_at_both_levels(fitter, unit_steps):
    model, (images, truths) = trained(preset="classic", size=100, features="orientation"), sample("test")
    starts = [fit_similarity(model.shape.mean, truth)(model.shape.mean) + 3 for truth in truths[:6]]
    fits = model.fit_many(images[:6], starts=starts, fitter=fitter, unit_steps=unit_steps)
    first, middle = ([fit.runs[level].shapes[0] for fit in fits] for level in (0, 1))
    errors = [error(shapes, truths[:6]) for shapes in (first, middle, [fit.shape for fit in fits])]
    assert errors[2] < min(0.7 * errors[1], 0.35 * errors[0]), errors
    assert unit_steps or all(np.isfinite(run.costs).all() for fit in fits for run in fit.runs)


@pytest.mark.parametrize("fitter", ["poic", "fast-forward"])
def test_unit_steps_depend_only_on_where_they_start_and_the_last_is_kept(fitter):
    model, (images, truths) = trained(preset="classic", size=60, levels=1), sample("test")
    options = {"fitter": fitter, "tolerance": 0, "unit_steps": True}
    fit = model.fit(images[0], start=truths[0] + 6, iterations=4, **options)
    shapes = fit.runs[0].shapes
    last_step = model.fit(images[0], start=shapes[3], iterations=1, **options).shape - shapes[3]
    assert np.linalg.norm(shapes[4] - shapes[3] - last_step) < 0.25 * np.linalg.norm(last_step)
    noise = model.fit(np.random.default_rng(0).random((300, 300)), start=truths[0], iterations=40, **options)
    assert np.array_equal(noise.shape, noise.steps[-1].shape) and "best" not in noise.stopped


def test_unit_steps_are_refused_for_a_fitter_that_has_no_such_steps():
    with pytest.raises(ValueError, match="blend is not one"):
        trained().fit(sample("test")[0][0], unit_steps=True)


def test_poic_steers_by_estimated_costs_and_reports_the_exact_one(monkeypatch):
    model, (images, truths) = trained(preset="classic", size=100), sample("test")
    starts = [fit_similarity(model.shape.mean, truth)(model.shape.mean) for truth in truths[:6]]
    exact = model.fit_many(images[:6], starts=starts, fitter="poic")
    monkeypatch.setattr("napari_aam.model.level._CACHED_VALUES", 0)
    monkeypatch.setattr("napari_aam.model.level._LEAST_SAMPLES_PER_MODE", 4)
    model = replace(model, levels=tuple(replace(level) for level in model.levels))
    assert model.levels[-1].sparse_modes
    fits = model.fit_many(images[:6], starts=starts, fitter="poic")
    errors = [error([fit.shape for fit in each], truths[:6]) for each in (exact, fits)]
    assert errors[1] < 1.2 * errors[0]
    for fit in fits:
        assert fit.cost == fit.runs[-1].costs.min()
        assert fit.cost == pytest.approx(replace(fit, known_cost=np.nan).cost, rel=0.1)
