"""Networks with one hidden layer of tanh units, trained by Levenberg-Marquardt.

An epoch costs samples x outputs x weights squared, so they suit a few hundred weights at most.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from rigside_models.classifier import ArrayClassifier, mean_and_scale
from rigside_models.levenberg import Doubles, solve
from rigside_models.predictors import Counts, Floats, TanhNetwork


def _with_bias(values: Doubles) -> Doubles:
    return np.column_stack([values, np.ones(len(values))])


def _forward(inputs: Doubles, first: Doubles, second: Doubles) -> tuple[Doubles, Doubles]:
    """The hidden units' values, and the output units'."""
    units = np.tanh(_with_bias(inputs) @ first.T)
    return units, _with_bias(units) @ second.T


@dataclass(frozen=True)
class Lesson:
    """A network's errors on its samples, and their slopes, as functions of all its weights in one row."""

    inputs: Doubles
    targets: Doubles
    hidden: int
    through_softmax: bool

    def first_weights(self, seed: int) -> Doubles:
        luck, fan_in = np.random.default_rng(seed), self.inputs.shape[1] + 1
        first = luck.normal(0, fan_in**-0.5, self.hidden * fan_in)
        return np.concatenate([first, luck.normal(0, 0.1, self.targets.shape[1] * (self.hidden + 1))])

    def layers(self, weights: Doubles) -> tuple[Doubles, Doubles]:
        first, second = np.split(weights, [self.hidden * (self.inputs.shape[1] + 1)])
        return first.reshape(self.hidden, -1), second.reshape(-1, self.hidden + 1)

    def errors(self, weights: Doubles) -> Doubles:
        _, scores = _forward(self.inputs, *self.layers(weights))
        return np.ravel((softmax(scores, axis=1) if self.through_softmax else scores) - self.targets)

    def mean_error(self, weights: Doubles) -> float:
        """Squared."""
        return float(np.square(self.errors(weights)).mean())

    def slopes(self, weights: Doubles) -> Doubles:
        first, second = self.layers(weights)
        units, scores = _forward(self.inputs, first, second)
        by_score = np.eye(len(second))[None]  # [sample, output, score]
        if self.through_softmax:
            chances = softmax(scores, axis=1)
            by_score = chances[:, :, None] * (by_score - chances[:, None, :])
        by_unit = by_score @ second[:, :-1] * (1 - units**2)[:, None, :]
        return np.hstack(
            [
                (by_sum[..., None] * _with_bias(fed)[:, None, None, :]).reshape(self.targets.size, -1)
                for by_sum, fed in ((by_unit, self.inputs), (by_score, units))
            ]
        )


class _SmallNetwork(BaseEstimator):  # type: ignore[misc]
    """`alpha` is the penalty on squared weights. Training ends early at the mean squared error `goal`."""

    def __init__(
        self,
        hidden: int = 10,
        epochs: int = 100,
        alpha: float = 0.01,
        goal: float = 0.0,
        random_state: int = 0,
    ) -> None:
        self.hidden = hidden
        self.epochs = epochs
        self.alpha = alpha
        self.goal = goal
        self.random_state = random_state

    def _train(self, inputs: Doubles, targets: Doubles, *, through_softmax: bool) -> tuple[Doubles, Doubles]:
        if self.hidden < 1 or self.alpha < 0:
            raise ValueError("hidden must be at least 1, and alpha at least 0")
        lesson = Lesson(inputs, targets, self.hidden, through_softmax)
        start = self._first_weights(lesson)
        penalty = np.sqrt(self.alpha) * np.eye(len(start))
        solution = solve(
            lambda weights: np.concatenate([lesson.errors(weights), penalty @ weights]),
            start,
            lambda weights: np.vstack([lesson.slopes(weights), penalty]),
            goal=self.goal * targets.size,
            tolerance=1e-6,
            most_steps=self.epochs,
        )
        self.n_iter_ = solution.steps
        self.first_error_, self.error_ = lesson.mean_error(start), lesson.mean_error(solution.parameters)
        return lesson.layers(solution.parameters)

    def _first_weights(self, lesson: Lesson) -> Doubles:
        return lesson.first_weights(self.random_state)


class SmallNetworkClassifier(_SmallNetwork, ArrayClassifier):
    """One output per class, through a softmax, fitted to 1 for the true class and 0 for the others."""

    def _fit(self, samples: Floats, classes: Counts) -> TanhNetwork:
        mean, scale = mean_and_scale(samples)
        targets = np.eye(len(self.classes_))[classes]
        layers = self._train(np.asarray((samples - mean) / scale), targets, through_softmax=True)
        weights_and_biases = [part for layer in layers for part in (layer[:, :-1], layer[:, -1])]
        return TanhNetwork(mean, scale, *(part.astype(np.float32) for part in weights_and_biases))


class SmallNetworkRegressor(MultiOutputMixin, RegressorMixin, _SmallNetwork):  # type: ignore[misc]
    """Linear outputs. The targets are standardised for training, and `goal` is in those units."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        samples, targets = validate_data(self, X, y, dtype=np.float64, multi_output=True, y_numeric=True)
        self.mean_, self.scale_ = mean_and_scale(samples)
        self.target_mean_, self.target_scale_ = mean_and_scale(targets)
        standard = ((targets - self.target_mean_) / self.target_scale_).reshape(len(samples), -1)
        self.layers_ = self._train((samples - self.mean_) / self.scale_, standard, through_softmax=False)
        return self

    def predict(self, X: ArrayLike) -> Doubles:
        check_is_fitted(self)
        samples = validate_data(self, X, dtype=np.float64, reset=False)
        _, standard = _forward((samples - self.mean_) / self.scale_, *self.layers_)
        return np.asarray(
            standard.reshape(-1, *self.target_mean_.shape) * self.target_scale_ + self.target_mean_
        )
