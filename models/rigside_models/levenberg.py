"""Levenberg-Marquardt least squares, with Hampel's weights for data that holds blunders."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

Doubles = NDArray[np.float64]
Function = Callable[[Doubles], Doubles]

_FIRST_DAMPING, _DAMPING_FACTOR = 0.01, 10
_LEAST_DAMPING, _MOST_DAMPING = 1e-30, 1e30
_TRUSTED, _DOUBTED, _REJECTED = 2.0, 3.6, 8.0  # Hampel's bounds, in median residuals
_MOST_REWEIGHTINGS = 50


@dataclass(frozen=True)
class Solution:
    parameters: Doubles
    residuals: Doubles
    weights: Doubles
    """One per observation, from 0 for a blunder to 1."""
    steps: int
    converged: bool
    """False if the steps ran out, or the slopes ceased to be finite."""


def solve(
    residuals: Function,
    start: ArrayLike,
    jacobian: Function | None = None,
    *,
    reweight: bool = False,
    noise: float = 1e-9,
    goal: float = 0.0,
    tolerance: float = 1e-13,
    most_steps: int = 10_000,
) -> Solution:
    """The parameters near `start` with the least sum of squared residuals.

    `residuals` gives [observation], or [observation, part] where the parts share one weight. `jacobian` adds
    an axis of parameters; without it, differences are taken. The search ends when the sum is down to `goal`,
    or a step takes less than the share `tolerance` off it.

    With `reweight`, the first weights are judged at `start`, which must suit most observations roughly. The
    median residual is taken to be at least `noise`, so that a near-perfect fit does not reject sound data.
    """
    parameters = np.array(start, np.float64)
    if parameters.ndim != 1 or not parameters.size or not np.isfinite(parameters).all():
        raise ValueError("the start must be a list of finite numbers")
    descend = partial(
        _descend, residuals, jacobian or partial(_differences, residuals), goal=goal, tolerance=tolerance
    )
    with np.errstate(all="ignore"):  # a trial step may overflow, and is then not taken
        errors = np.asarray(residuals(parameters))
        if errors.size < parameters.size:
            raise ValueError(f"{errors.size} residuals are too few to settle {parameters.size} parameters")
        if not np.isfinite(errors).all():
            raise ValueError("the residuals at the start are not all finite")
        weights = hampel_weights(errors, noise) if reweight else np.ones(len(errors))
        solution = descend(Solution(parameters, errors, weights, 0, False), most_steps)
        for _ in range(_MOST_REWEIGHTINGS if reweight else 0):
            weights = hampel_weights(solution.residuals, noise)
            if np.allclose(weights, solution.weights, atol=1e-3):
                break
            solution = descend(replace(solution, weights=weights), most_steps)
    return solution


def hampel_weights(residuals: Doubles, noise: float) -> Doubles:
    sizes = np.linalg.norm(residuals.reshape(len(residuals), -1), axis=1)
    scaled = np.maximum(sizes / max(float(np.median(sizes)), noise), _TRUSTED)
    return np.asarray(_TRUSTED / scaled * np.interp(scaled, [_DOUBTED, _REJECTED], [1, 0]))


def _descend(
    residuals: Function, jacobian: Function, at: Solution, most_steps: int, *, goal: float, tolerance: float
) -> Solution:
    """Carry on from `at`, with its weights."""
    roots = np.sqrt(at.weights).repeat(at.residuals.size // len(at.weights))
    damping, identity = _FIRST_DAMPING, np.eye(len(at.parameters))

    def cost(errors: Doubles) -> float:
        return float(np.square(roots * errors.ravel()).sum())

    while (before := cost(at.residuals)) > goal:
        if at.steps >= most_steps:
            return replace(at, converged=False)
        slopes = roots[:, None] * jacobian(at.parameters).reshape(len(roots), -1)
        curvature, gradient = slopes.T @ slopes, slopes.T @ (roots * at.residuals.ravel())
        if not np.isfinite(curvature).all():
            return replace(at, converged=False)
        while True:
            trial = at.parameters - _step(curvature + damping * identity, gradient)
            errors = np.asarray(residuals(trial))
            if (after := cost(errors)) < before:
                break
            if damping > _MOST_DAMPING or np.array_equal(trial, at.parameters):
                return replace(at, converged=True)
            damping *= _DAMPING_FACTOR
        damping = max(damping / _DAMPING_FACTOR, _LEAST_DAMPING)
        at = Solution(trial, errors, at.weights, at.steps + 1, False)
        if before - after < tolerance * before:
            break
    return replace(at, converged=True)


def _step(curvature: Doubles, gradient: Doubles) -> Doubles:
    try:
        return np.asarray(np.linalg.solve(curvature, gradient), np.float64)
    except np.linalg.LinAlgError:
        return gradient  # as good as any wild step: unless it helps, the damping rises


def _differences(residuals: Function, parameters: Doubles) -> Doubles:
    """Central differences, over spans that suit parameters of very different sizes."""
    spans = 6e-6 * (np.abs(parameters) + 1e-4)
    rises = [np.subtract(residuals(parameters + by), residuals(parameters - by)) for by in np.diag(spans)]
    return np.asarray(np.stack(rises, axis=-1) / (2 * spans))
