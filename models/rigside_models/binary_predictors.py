"""Fitted classifiers of two classes as named arrays, for answers that are too rare to be worth compiling."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rigside_models.predictors import Chances, Floats, Predictor


def sigmoid(values: Any) -> Any:
    return (1 + np.tanh(values / 2)) / 2


@dataclass
class Gates(Predictor):
    """A sample is of the second class only if it passes every gate: a soft threshold on one input.

    Even then only the share `ceiling` is, which allows for causes that no input shows. A NaN passes.
    """

    slopes: Floats
    thresholds: Floats
    ceiling: Floats
    shapes: ClassVar = {"slopes": "f", "thresholds": "f", "ceiling": "1"}

    @staticmethod
    def _predict(features: Floats, *arrays: Any) -> Chances:
        slopes, thresholds, ceiling = arrays
        chance = ceiling[0] * np.nanprod(sigmoid(slopes * (features - thresholds))[slopes != 0])
        return np.array([1 - chance, chance], np.float64)


@dataclass
class BinarySvm(Predictor):
    """An RBF SVM, with gamma folded into `scale`, and the slope of its odds into `dual` and `intercept`."""

    mean: Floats
    scale: Floats
    support: Floats
    dual: Floats
    intercept: Floats
    shapes: ClassVar = {"mean": "f", "scale": "f", "support": "sf", "dual": "s", "intercept": "1"}

    @staticmethod
    def _predict(features: Floats, *arrays: Any) -> Chances:
        mean, scale, support, dual, intercept = arrays
        chance = sigmoid(
            dual @ np.exp(-np.square(support - (features - mean) / scale).sum(axis=1)) + intercept[0]
        )
        return np.array([1 - chance, chance], np.float64)
