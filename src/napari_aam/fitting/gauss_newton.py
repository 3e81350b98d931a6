"""The one Gauss-Newton loop, which steps a block of fits together under any fitter's rule."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from napari_aam.core.arrays import Array
from napari_aam.core.compiled import kernel
from napari_aam.core.progress import report
from napari_aam.fitting.rule import Rule, residual_costs
from napari_aam.fitting.state import CONVERGED, DIVERGED, DRIFTED, EXHAUSTED, FitState, Run
from napari_aam.model.level import FeatureWindows, Level
from napari_aam.model.procrustes import Similarity, fit_similarity, object_size

# The weight of a pin's squared distance, for each texture sample per landmark. It outweighs any texture.
_PIN_WEIGHT = 0.1
# Far from the optimum the linear model asks for steps that are too short, so each is multiplied by a gain.
# The gain grows while the cost falls, up to a limit, and shrinks when the cost rises.
_GAIN_GROWTH, _MOST_GAIN, _GAIN_SHRINKAGE = 1.25, 1.6, 0.5
_LONGEST_STEP = 0.1  # The landmarks' root mean square move in one step, in object sizes.
_RUNAWAY = 1  # Unit steps end this many object sizes from their start, since they could grow without bound.
_DIVERGED_RATIO = 1.01  # A fit has diverged if its last cost is over this many times its first.


def descend(
    states: Sequence[FitState],
    level: Level,
    number: int,
    make_rule: Callable[[Level, FeatureWindows], Rule],
    iterations: int,
    tolerance: float,
    unit_steps: bool = False,
) -> None:
    """Advance `states` through `level`, which is the model's level `number`.

    A fit stops after `iterations`, or at a step shorter than `tolerance` of the level's pixels, and keeps
    its iterate of least cost. With `unit_steps` it is the paper's iteration: each step is taken as solved,
    and the last iterate is kept. `items` holds the indices of the fits that are still moving.
    """
    model, count = level.shape, len(states)
    poses = [fit_similarity(model.mean, state.shape, state.mirrored) for state in states]
    in_frame = [pose.inverse(state.shape) for pose, state in zip(poses, states, strict=True)]
    weights = model.project(np.array(in_frame))
    shapes = model.instance(weights)
    windows = FeatureWindows.read(
        level.warp, level.features, [state.image for state in states], poses, shapes
    )
    rule, (quadratic, linear) = make_rule(level, windows), _penalty_terms(level, states, poses)
    path = np.zeros((iterations + 1, *weights.shape))
    costs = np.full((iterations + 1, count), np.nan)
    gains, ends, items = np.ones(count), np.full(count, iterations), np.arange(count)
    # The basis is orthonormal, so a step's length is `root` times the landmarks' root mean square move.
    root = math.sqrt(len(model.mean))
    size = object_size(model.mean) * root
    limits = float(tolerance * root), _RUNAWAY * size if unit_steps else np.inf
    path[0], estimated = weights, False
    for iteration in range(iterations):
        report("Fitting")
        errors = windows.sample(level.warp, items, shapes)
        errors -= level.appearance.mean
        hessians, gradients, data_costs = rule.linearise(items, shapes, errors)
        if not unit_steps and math.isnan(data_costs[0]):  # The gain and the best iterate depend on costs.
            data_costs, estimated = residual_costs(level, errors, estimate=True), bool(level.sparse_modes)
        steps = _solve_steps(
            hessians, gradients, data_costs, quadratic, linear, path, costs, items, iteration
        )
        if not unit_steps:
            _scale_steps(steps, costs, gains, items, iteration, _LONGEST_STEP * size)
        rule.moved(items, steps)
        if rule.inverse:
            moves = level.warp.carry(shapes, steps.dot(model.basis).reshape(shapes.shape))
            steps = moves.reshape(len(items), -1).dot(model.basis.T)
        items, shapes = _take_steps(steps, model.mean, model.basis, path, ends, items, iteration, limits)
        if not len(items):
            break

    def costs_at(when: Array, which: Array, estimate: bool = False) -> Array:
        at = path[when, which]
        errors = windows.sample(level.warp, which, model.instance(at)) - level.appearance.mean
        penalties = np.vecdot(at, (quadratic[which] @ at[..., None])[..., 0] - 2 * linear[which])
        return residual_costs(level, errors, estimate) + penalties

    # The last iterate has no cost yet, nor has the first under a rule that computes no costs.
    every, unknown = np.arange(count), np.flatnonzero(np.isnan(costs[0]))
    when, which = np.append(ends, 0 * unknown), np.append(every, unknown)
    costs[when, which] = costs_at(when, which, estimated)
    kept = ends if unit_steps else np.where(np.isnan(costs), np.inf, costs).argmin(axis=0)
    if estimated:  # The estimates are shifted so that the result's own cost is exact.
        costs += costs_at(kept, every) - costs[kept, every]
    for item, (state, pose, best) in enumerate(zip(states, poses, kept, strict=True)):
        steps = slice(ends[item] + 1)
        run = Run(
            number, pose(model.instance(path[steps, item])), costs[steps, item] / level.appearance.mean.size
        )
        state.runs.append(run)
        state.shape, state.cost = run.shapes[best], float(run.costs[best])
        worse = run.costs[-1] > run.costs[0] * _DIVERGED_RATIO + 1e-9 and state.pins is None
        if worse:
            state.stopped = DRIFTED if unit_steps else DIVERGED
        else:
            state.stopped = EXHAUSTED if item in items else CONVERGED


def _penalty_terms(
    level: Level, states: Sequence[FitState], poses: Sequence[Similarity]
) -> tuple[Array, Array]:
    """Q (count, n, n) and b (count, n) of the term p'Qp - 2b'p that holds the prior and the pins."""
    quadratic = np.repeat(np.diag(level.prior)[None], len(states), axis=0)
    linear = np.zeros(quadratic.shape[:2])
    for item, (state, pose) in enumerate(zip(states, poses, strict=True)):
        if state.pins is not None:
            offsets = (pose.inverse(state.pins) - level.shape.mean).ravel()
            pinned = ~np.isnan(offsets)
            basis = level.shape.basis[:, pinned]
            weight = _PIN_WEIGHT * level.appearance.mean.size / len(level.shape.mean)
            quadratic[item] += weight * basis @ basis.T
            linear[item] = weight * basis @ offsets[pinned]
    return quadratic, linear


@kernel
def _solve_steps(
    hessians: Array,
    gradients: Array,
    data_costs: Array,
    quadratic: Array,
    linear: Array,
    path: Array,
    costs: Array,
    items: Array,
    iteration: int,
) -> Array:
    """Record each fit's cost with its penalty, and solve for its step (count, n)."""
    steps = np.zeros(gradients.shape)
    for slot, item in enumerate(items):
        weights, system = path[iteration, item], hessians[slot] + quadratic[item]
        cost, step = float(data_costs[slot]), steps[slot]
        for row in range(len(step)):
            slope = -linear[item, row]
            for column in range(len(step)):
                slope += quadratic[item, row, column] * weights[column]
            cost += (slope - linear[item, row]) * weights[row]
            step[row] = -gradients[slot, row] - slope
        costs[iteration, item] = cost
        solve_in_place(system, step)
        if not (step * step).sum() < np.inf:
            step[:] = 0
    return steps


@kernel
def _scale_steps(
    steps: Array, costs: Array, gains: Array, items: Array, iteration: int, longest: float
) -> None:
    """Update each fit's gain, and multiply its step by that, up to a length of `longest`."""
    for slot, item in enumerate(items):
        if iteration and costs[iteration, item] > costs[iteration - 1, item]:
            gains[item] *= _GAIN_SHRINKAGE
        elif iteration:
            gains[item] = min(_MOST_GAIN, gains[item] * _GAIN_GROWTH)
        step = steps[slot]
        length = np.sqrt((step * step).sum())
        if length > 0:
            step *= min(gains[item], longest / length)


@kernel
def _take_steps(
    steps: Array,
    mean: Array,
    basis: Array,
    path: Array,
    ends: Array,
    items: Array,
    iteration: int,
    limits: tuple[float, float],
) -> tuple[Array, Array]:
    """Extend each fit's path, and return the `items` that go on, with their shapes.

    A fit ends at a step that is shorter than the first of the `limits`, or farther out than the second.
    """
    moving, shapes, count = np.empty_like(items), np.empty((len(items), len(mean), 2)), 0
    for slot, item in enumerate(items):
        shape, length, distance = shapes[count].reshape(-1), 0.0, 0.0
        for k in range(len(shape)):
            shape[k] = mean[k // 2, k % 2]
        for mode, step in enumerate(steps[slot]):
            weight = path[iteration + 1, item, mode] = path[iteration, item, mode] + step
            length, distance = length + step * step, distance + weight * weight
            for k in range(len(shape)):
                shape[k] += weight * basis[mode, k]
        if length < limits[0] ** 2 or distance > limits[1] ** 2:
            ends[item] = iteration + 1
        else:
            moving[count], count = item, count + 1
    return moving[:count], shapes[:count]


@kernel
def solve_in_place(matrix: Array, vector: Array) -> None:
    """Solve by Cholesky's method into `vector`, overwriting `matrix`. Singular directions get zero."""
    size = len(vector)
    for row in range(size):
        line = matrix[row]
        for column in range(row + 1):
            other, total = matrix[column], 0.0
            for k in range(column):
                total += line[k] * other[k]
            rest = line[column] - total
            if column < row:
                line[column] = rest * other[column]
            else:  # The diagonal holds reciprocals.
                line[row] = 1 / np.sqrt(rest) if rest > max(1e-7 * line[row], 1e-20) else 0.0
        total = 0.0
        for k in range(row):
            total += line[k] * vector[k]
        vector[row] = (vector[row] - total) * line[row]
    for row in range(size - 1, -1, -1):
        vector[row] *= matrix[row, row]
        for k in range(row):
            vector[k] -= matrix[row, k] * vector[row]
