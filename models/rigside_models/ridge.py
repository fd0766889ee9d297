"""Kernel ridge, for the few hundred samples that a person can collect.

It gives its leave-one-out answers without fitting again, so it can tune and score itself cheaply. Both
estimators keep those answers as `left_out_`. Their `gamma` is per feature, on standardised features.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import cholesky
from scipy.linalg.lapack import strtri
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from rigside_models.classifier import ArrayClassifier, mean_and_scale
from rigside_models.pooling import fit_weights
from rigside_models.predictors import LARGEST_BYTE, Counts, Floats, RidgeChances, RidgeValues

# A byte then holds four deviations either way, which also limits what one wild feature can do.
_STEPS_PER_DEVIATION = 32
_LEAST_SHARPNESS = 0.1


class KernelRidgeClassifier(ArrayClassifier):
    """`left_out_` holds scores, whose softmax is the probabilities.

    Fitting takes time by the cube of the samples, so only `most` of them are fitted to.
    """

    def __init__(self, gamma: float = 0.07, alphas: tuple[float, ...] = (0.01,), most: int = 3000) -> None:
        self.gamma = gamma
        self.alphas = alphas
        self.most = most

    def _fit(self, samples: Floats, classes: Counts) -> RidgeChances:
        targets = np.eye(len(self.classes_))[classes]
        ridge, left_out = _fit_ridge(
            samples, targets, _fair_share(classes, self.most), self.gamma, self.alphas
        )
        sharpness = max(fit_weights(left_out[None], classes).item(), _LEAST_SHARPNESS)
        self.left_out_ = sharpness * left_out
        dual, offsets = sharpness * ridge.dual, sharpness * ridge.offsets
        return RidgeChances(ridge.mean, ridge.scale, ridge.support, ridge.gamma, dual, offsets)


class KernelRidgeRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(
        self, gamma: float = 0.15, alphas: tuple[float, ...] = (0.003, 0.05), most: int = 3000
    ) -> None:
        self.gamma = gamma
        self.alphas = alphas
        self.most = most

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        samples, targets = validate_data(self, X, y, dtype=np.float32, multi_output=True, y_numeric=True)
        chosen = _fair_share(np.zeros(len(samples), int), self.most)
        self.predictor_, left_out = _fit_ridge(
            samples, targets.reshape(len(samples), -1), chosen, self.gamma, self.alphas
        )
        self.left_out_ = left_out.reshape(targets.shape)
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        check_is_fitted(self)
        samples = validate_data(self, X, dtype=np.float32, order="C", reset=False, force_writeable=True)
        values = np.array([self.predictor_.answers(sample) for sample in samples])
        return values.reshape(len(samples), *self.left_out_.shape[1:])


def _fair_share(groups: Counts, most: int) -> NDArray[np.bool_]:
    """Which samples to keep. They are drawn from each group in turn, so a small group loses none."""
    turns, luck = np.empty(len(groups), int), np.random.default_rng(0)
    for group, count in enumerate(np.bincount(groups)):
        turns[groups == group] = luck.permutation(count)
    return np.asarray(turns.argsort(kind="stable").argsort() < most)


def _fit_ridge(
    samples: Floats, targets: NDArray[Any], chosen: NDArray[np.bool_], gamma: float, alphas: tuple[float, ...]
) -> tuple[RidgeValues, NDArray[np.float64]]:
    """The fit to the chosen samples with the best of the alphas, and every sample's answer without it."""
    mean, deviation = mean_and_scale(samples)
    mean, scale = mean.astype(np.float32), (deviation / _STEPS_PER_DEVIATION).astype(np.float32)
    points = np.rint((samples - mean) / scale).clip(-LARGEST_BYTE, LARGEST_BYTE)
    gamma /= samples.shape[1] * _STEPS_PER_DEVIATION**2
    support, offsets = points[chosen], targets[chosen].mean(axis=0)
    kernel, to_others = _kernel(support, support, gamma), _kernel(points[~chosen], support, gamma)

    duals, left_out = [], np.empty((len(alphas), *targets.shape))
    for alpha, answers in zip(alphas, left_out, strict=True):
        dual, misses = _solve(kernel, alpha, (targets[chosen] - offsets).astype(np.float32))
        answers[chosen], answers[~chosen] = targets[chosen] - misses, to_others @ dual + offsets
        duals.append(dual)
    errors = np.linalg.norm(left_out - targets, axis=2)
    totals = errors.sum(axis=1, keepdims=True)
    # No sample has a say in the alpha behind its own answer.
    unflattered = left_out[(totals - errors).argmin(axis=0), np.arange(len(targets))]
    best = duals[totals.argmin()]
    return RidgeValues(mean, scale, support.T, np.array([gamma]), best.T, offsets), unflattered


def _kernel(points: Floats, support: Floats, gamma: float) -> Floats:
    exponents = points @ support.T
    exponents -= (points * points).sum(axis=1)[:, None] / 2
    exponents -= (support * support).sum(axis=1) / 2
    exponents *= 2 * gamma
    return np.asarray(np.exp(exponents, out=exponents))


def _solve(kernel: Floats, alpha: float, targets: Floats) -> tuple[Floats, Floats]:
    """The dual weights, and by how much each target is missed when it is left out."""
    penalised = kernel.copy().T  # LAPACK works in place only on columns
    penalised[np.diag_indices(len(kernel))] += alpha
    factor = cholesky(penalised, lower=True, overwrite_a=True, check_finite=False)
    inverse, _ = strtri(factor, lower=True, overwrite_c=True)
    dual = inverse.T @ (inverse @ targets)
    return dual, dual / np.einsum("ij,ij->j", inverse, inverse)[:, None]
