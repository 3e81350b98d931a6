"""Expectation propagation against the equations of docs/default-model.md, and against exact inference."""

from dataclasses import replace

import numpy as np
import pytest
from model_kit import sample, trained, transformed
from numpy.linalg import inv
from scipy.linalg import block_diag

import napari_aam as aam
from napari_aam.fitting import expectation_propagation as tuned
from napari_aam.fitting import posterior as tuned_posterior
from napari_aam.fitting.expectation_propagation import propagate
from napari_aam.fitting.posterior import Posterior, refine_posterior, update_posterior
from napari_aam.images.pyramid import Pyramid
from napari_aam.model.experts import REACH
from napari_aam.model.procrustes import Similarity, fit_similarity, object_size

AXIS = np.linspace(-REACH, REACH, 2 * REACH * tuned_posterior._UPSAMPLING + 1)
GRID = np.stack(np.meshgrid(AXIS, AXIS, indexing="ij"), axis=2).reshape(-1, 2)
EYE = np.eye(2)


def log_gaussian(mean, precision):
    return -np.einsum("ki,ij,kj->k", GRID - mean, precision, GRID - mean) / 2


def marginals(mean, loadings, precisions, informations):
    """Equation 8: each landmark's mean and covariance under the prior and the sites."""
    sites = block_diag(*precisions)
    covariance = loadings @ inv(np.eye(loadings.shape[1]) + loadings.T @ sites @ loadings) @ loadings.T
    means = mean.ravel() + covariance @ (informations.ravel() - sites @ mean.ravel())
    return means.reshape(-1, 2), [covariance[k : k + 2, k : k + 2] for k in range(0, mean.size, 2)]


def literal_propagation(maps, mean, loadings, pins):
    """Equations 8 to 11."""
    free = np.isnan(pins[:, 0])
    precisions = np.array([(tuned._INITIAL_PRECISION if f else tuned._PIN_PRECISION) * EYE for f in free])
    informations = tuned._PIN_PRECISION * np.nan_to_num(pins)
    tilted_means, tilted_covariances = np.zeros_like(mean), np.zeros_like(precisions)
    for _ in range(tuned._ROUNDS):
        means, covariances = marginals(mean, loadings, precisions, informations)
        for i in np.flatnonzero(free):
            cavity = inv(inv(covariances[i]) - precisions[i])
            cavity_mean = cavity @ (inv(covariances[i]) @ means[i] - informations[i])
            cavity_precision = inv(cavity + tuned._CAVITY_VARIANCE * EYE)
            logarithms = maps[i].ravel() + log_gaussian(cavity_mean, cavity_precision)
            weights = np.maximum(1 + (logarithms - logarithms.max()) / 64, 0) ** 64
            tilted_means[i] = np.average(GRID, axis=0, weights=weights)
            tilted_covariances[i] = np.cov(GRID.T, aweights=weights, bias=True) + tuned._GRID_VARIANCE * EYE
            values, vectors = np.linalg.eigh(inv(tilted_covariances[i]) - cavity_precision)
            precision = vectors @ np.diag(values.clip(0)) @ vectors.T
            information = (precision + cavity_precision) @ tilted_means[i] - cavity_precision @ cavity_mean
            precisions[i] += tuned._DAMPING * (precision - precisions[i])
            informations[i] += tuned._DAMPING * (information - informations[i])
    means, _ = marginals(mean, loadings, precisions, informations)
    estimates = tuned._TILTED_SHARE * tilted_means + (1 - tuned._TILTED_SHARE) * means
    return np.where(free[:, None], estimates, pins), tilted_covariances


def problem(peaks):
    """Six landmarks with a correlated prior. Each map is a sum of slanted Gaussian `peaks`."""
    random = np.random.default_rng(peaks)
    centres, roots = random.normal(0, 0.4 * peaks, (6, peaks, 2)), EYE + random.normal(0, 0.2, (6, 2, 2))
    precisions = roots @ roots.swapaxes(1, 2) * peaks**2
    maps = [np.logaddexp.reduce([log_gaussian(at, precisions[i]) for at in centres[i]]) for i in range(6)]
    maps = np.array(maps, np.float32).reshape(6, len(AXIS), len(AXIS))
    return maps, random.normal(0, 0.5, (6, 2)), random.normal(0, 0.5, (12, 5)), centres[:, 0], precisions


@pytest.mark.parametrize("pinned", [[], [1, 4]])
@pytest.mark.parametrize("peaks", [1, 2, 3])
def test_propagation_follows_its_equations(peaks, pinned):
    maps, mean, loadings, *_ = problem(peaks)
    maps[2] = 0  # A hidden landmark.
    pins = np.full_like(mean, np.nan)
    pins[pinned] = (0.7, -0.4)
    arguments = maps, mean, loadings, pins
    for ours, theirs in zip(propagate(*arguments), literal_propagation(*arguments), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_gaussian_maps_give_the_exact_posterior(monkeypatch):
    for name, value in {"_ROUNDS": 20, "_CAVITY_VARIANCE": 0.0, "_GRID_VARIANCE": 0.0}.items():
        monkeypatch.setattr(tuned, name, value)
    maps, mean, loadings, centres, precisions = problem(1)
    prior = loadings @ loadings.T
    gain = prior @ inv(prior + inv(block_diag(*precisions)))
    means, covariances = propagate(maps, mean, loadings, np.full_like(mean, np.nan))
    np.testing.assert_allclose(means.ravel(), mean.ravel() + gain @ (centres - mean).ravel(), atol=0.03)
    exact = (prior - gain @ prior).reshape(6, 2, 6, 2)[range(6), :, range(6)]
    # The fast exponential has lighter tails than the true one.
    np.testing.assert_allclose(covariances, exact, rtol=0.1, atol=0.005)


def cubic(values, points):
    """Catmull-Rom interpolation of one map at `points` (count, 2) from its centre, repeating its edge."""
    taps = np.arange(-REACH - 1, REACH + 2)
    gap = abs(points.clip(-REACH, REACH)[..., None] - taps)
    near, far = 1.5 * gap**3 - 2.5 * gap**2 + 1, -0.5 * gap**3 + 2.5 * gap**2 - 4 * gap + 2
    weights = np.select([gap < 1, gap < 2], [near, far])
    return np.einsum("kr,rc,kc->k", weights[:, 0], np.pad(values, 1, "edge"), weights[:, 1])


@pytest.mark.parametrize("mirrored", [False, True])
def test_each_scale_adds_the_coarser_maps_to_its_own(mirrored):
    detector, (images, shapes) = trained().detector, sample("test")
    pixels, truth = transformed(images[0], shapes[0], 0.8, mirrored=mirrored)
    model, image, pins = detector.shape, Pyramid(pixels), np.full_like(truth, np.nan)
    pins[3] = truth[3]
    before = update_posterior(model, detector.scales[:1], image, Posterior(truth + 4, mirrored), pins)
    after = update_posterior(model, detector.scales[1:2], image, before, pins)

    size, pose = detector.scales[1].size, fit_similarity(model.mean, before.shape, mirrored)
    centres = pose.inverse(before.shape)
    own, matches = detector.scales[1].maps(image, pose, centres)
    cells = np.indices(own.shape[1:]).reshape(2, -1).T - REACH
    places = (centres[:, None] + cells / size - pose.inverse(before.centres)[:, None]) * before.size
    coarser = np.reshape(list(map(cubic, before.maps, places)), own.shape)
    maps = [cubic(values, GRID) for values in own + tuned_posterior.COARSER_WEIGHT * coarser]
    deviations = [tuned_posterior._POSE_DEVIATION * len(truth) ** 0.5] * 4 + [*model.variances**0.5]
    mean, loadings = (model.mean - centres) * size, model.basis.T * deviations * size
    moves, covariances = literal_propagation(maps, mean, loadings, (pose.inverse(pins) - centres) * size)
    linear = (pose(EYE) - pose(0 * EYE)).T / size
    np.testing.assert_allclose(after.shape, pose(centres + moves / size), atol=0.01)
    np.testing.assert_allclose(after.covariances, linear @ covariances @ linear.T, atol=0.01)
    np.testing.assert_allclose(after.maps, own + coarser, atol=1e-3)
    np.testing.assert_allclose(
        after.matches[1], np.ravel(list(map(cubic, matches, moves[:, None]))), atol=0.01
    )


def test_the_contexts_points_follow_a_change_of_pose_exactly():
    context, pose = trained().detector.contexts[1], Similarity(1.3 * np.exp(2j), 0.4 - 1j)
    everything = np.vstack([context.mean, context.points])
    np.testing.assert_allclose(context.extended(pose(context.mean)), pose(everything), atol=1e-9)
    as_column = context.extended(pose(context.mean).reshape(-1, 1))
    np.testing.assert_allclose(as_column.ravel(), pose(everything).ravel(), atol=1e-9)


def test_the_context_places_a_few_landmarks_whose_own_experts_say_nothing():
    images, shapes = sample("train")
    detector = aam.train(images[:4], shapes[:4, ::3]).detector
    silent = tuple(replace(scale, filters=0 * scale.filters) for scale in detector.scales)
    image, truth = Pyramid(images[5]), shapes[5, ::3]
    start = Posterior(truth + 0.06 * object_size(truth))
    errors = [
        np.linalg.norm(refine_posterior(blind, image, start, scale_count=2).shape - truth, axis=1).mean()
        for blind in (replace(detector, scales=silent), replace(detector, scales=silent, contexts=()))
    ]
    assert errors[0] < 0.5 * errors[1]
