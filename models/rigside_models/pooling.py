"""Pools several classifiers into one: the softmax of a weighted sum of their scores.

Scores here are [classifier, sample, class], each from a fit that had not seen its sample.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from rigside_models.predictors import Chances, Counts

_FOLDS = 5


def fit_weights(scores: NDArray[Any], classes: Counts) -> NDArray[np.float64]:
    """The weights that make the classes most likely, and so calibrate the pool. One that misleads gets 0."""
    # One doubt in all the samples keeps a perfect score from turning into certainty.
    doubt, width = 1 / (len(classes) + 2), scores.shape[2]
    truth = np.eye(width)[:, classes] * (1 - doubt) + doubt / width
    # With the samples innermost, the sums over classes are several times as fast.
    by_class = np.ascontiguousarray(scores.transpose(0, 2, 1), np.float64).reshape(len(scores), -1)

    def loss_and_slope(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logs = log_softmax((weights @ by_class).reshape(truth.shape), axis=0)
        return -(truth * logs).sum(), by_class @ (np.exp(logs) - truth).ravel()

    even, bounds = np.full(len(scores), 1 / len(scores)), [(0, None)] * len(scores)
    return np.asarray(minimize(loss_and_slope, even, jac=True, bounds=bounds, tol=1e-5).x)


def held_out_chances(scores: NDArray[Any], classes: Counts) -> Chances:
    """The pool's probabilities for each sample, with weights fitted to other samples."""
    chances, folds = np.empty(scores.shape[1:]), np.empty(len(classes), int)
    folds[np.argsort(classes, kind="stable")] = np.arange(len(classes)) % _FOLDS
    for fold in np.unique(folds):
        held = folds == fold
        weights = fit_weights(scores[:, ~held], classes[~held])
        chances[held] = softmax(np.tensordot(weights, scores[:, held], 1), axis=1)
    return chances
