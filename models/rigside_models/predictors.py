"""Fitted estimators as named arrays, with the compiled code that predicts one sample.

Nothing here imports scikit-learn, so a daemon does not pay for it.
"""

from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Counts = NDArray[np.int64]
Bytes = NDArray[np.int8]
Chances = NDArray[np.float64]

LARGEST_BYTE = 127

# Rows padded to a multiple of this leave the vectorised loop no slow remainder.
_LANES = 32
_DTYPES: dict[Any, type] = {Floats: np.float32, Counts: np.int64, Bytes: np.int8}
PREDICTORS: dict[str, type["Predictor"]] = {}
"""Every kind that has been imported, by its name."""


@dataclass
class Predictor:
    """Compiled code checks no bounds, so every shape is checked here, once."""

    shapes: ClassVar[dict[str, str]]
    """For each array, a letter per axis. Axes with the same letter have the same length; `f` is features."""

    def __init_subclass__(cls) -> None:
        PREDICTORS[cls.__name__] = cls

    def __post_init__(self) -> None:
        self.lengths: dict[str, int] = {}
        for field in fields(self):
            array: NDArray[Any] = np.array(getattr(self, field.name), _DTYPES[field.type], order="C")
            axes = self.shapes[field.name]
            matches = array.ndim == len(axes) and all(
                self.lengths.setdefault(axis, length) == length > 0
                for axis, length in zip(axes, array.shape, strict=True)
            )
            if not (matches and np.isfinite(array).all()):
                raise ValueError(f"the array `{field.name}` is damaged")
            setattr(self, field.name, array)
        if not self._adds_up():
            raise ValueError("its arrays do not fit together")
        self._arrays = tuple(self.arrays().values())

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def answers(self, features: Floats) -> NDArray[np.float64]:
        """A regression's values, or a classifier's probabilities."""
        if len(features) != self.lengths["f"]:
            raise ValueError(f"expected {self.lengths['f']} features, not {len(features)}")
        return self._predict(features, *self._arrays)

    probabilities = answers

    def _adds_up(self) -> bool:
        return True

    @staticmethod
    def _predict(features: Floats, *arrays: Any) -> Chances:
        raise NotImplementedError


@njit(cache=True, fastmath=True)
def standardised(features: Floats, mean: Floats, scale: Floats) -> Floats:
    standard = np.empty(len(mean), np.float32)
    for index in range(len(mean)):
        standard[index] = (features[index] - mean[index]) / scale[index]
    return standard


@njit(cache=True, fastmath=True)
def softmax(scores: NDArray[Any]) -> Chances:
    highest, total, chances = -1e30, 0.0, np.empty(len(scores))
    for score in scores:
        highest = max(highest, score)
    for index in range(len(scores)):
        chances[index] = np.exp(scores[index] - highest)
        total += chances[index]
    for index in range(len(scores)):
        chances[index] /= total
    return chances


@njit(cache=True)
def log_odds(chances: Chances) -> Floats:
    """The scores, summing to zero, whose softmax these are."""
    logs = np.log(chances + 1e-30)
    return np.asarray(logs - logs.mean(), np.float32)


@njit(cache=True, fastmath=True)
def rbf(point: Floats, support: Floats | Bytes, gamma: float = 1.0) -> Floats:
    """The RBF kernel between a point and each column. Columns let the inner loop vectorise."""
    distances = np.zeros(support.shape[1], np.float32)
    for feature in range(len(point)):
        value, row = point[feature], support[feature]
        for index in range(len(distances)):
            distances[index] += (row[index] - value) * (row[index] - value)
    for index in range(len(distances)):
        distances[index] = np.exp(-min(np.float32(gamma) * distances[index], np.float32(60)))
    return distances


@njit(cache=True, fastmath=True)
def dot(left: Floats, right: Floats) -> float:
    total = np.float32(0)
    for index in range(len(left)):
        total += left[index] * right[index]
    return float(total)


@njit(cache=True, fastmath=True)
def _network(features: Floats, mean: Floats, scale: Floats, widths: Counts, weights: Floats) -> Chances:
    values, at = standardised(features, mean, scale), 0
    for layer, width in enumerate(widths):
        inputs = np.zeros((len(values) // _LANES + 1) * _LANES, np.float32)
        for index in range(len(values)):
            inputs[index] = max(values[index], 0) if layer else values[index]
        inputs[len(values)] = 1  # for the bias
        values = np.empty(width, np.float32)
        for unit in range(width):
            values[unit] = dot(inputs, weights[at : at + len(inputs)])
            at += len(inputs)
    return softmax(values)


def _aligned(values: Floats) -> Floats:
    """A copy that starts on a cache line, so that no vector load straddles two."""
    spare = np.empty(len(values) + 16, np.float32)
    copy = spare[-spare.ctypes.data % 64 // 4 :][: len(values)]
    copy[:] = values
    return copy


@dataclass
class Network(Predictor):
    """A perceptron with ReLU layers. `weights` has each unit's weights and then its bias, layer by layer."""

    mean: Floats
    scale: Floats
    widths: Counts
    weights: Floats
    shapes: ClassVar = {"mean": "f", "scale": "f", "widths": "l", "weights": "w"}
    _predict = staticmethod(_network)

    def __post_init__(self) -> None:
        super().__post_init__()
        rows, rest = [], self.weights
        for fan_in, width in pairwise([len(self.mean), *self.widths]):
            layer, rest = np.split(rest, [(fan_in + 1) * width])
            rows.append(np.pad(layer.reshape(width, -1), ((0, 0), (0, -(fan_in + 1) % _LANES))).ravel())
        self._arrays = self.mean, self.scale, self.widths, _aligned(np.concatenate(rows))

    def _adds_up(self) -> bool:
        needed = sum(
            (fan_in + 1) * width for fan_in, width in pairwise([len(self.mean), *self.widths.tolist()])
        )
        return bool(self.widths.min() > 0 and len(self.weights) == needed)


@njit(cache=True, fastmath=True)
def _kernel_ridge(features: Floats, mean: Floats, scale: Floats, support: Floats, dual: Floats) -> Chances:
    similarities = rbf(standardised(features, mean, scale), support)
    scores = np.empty(len(dual), np.float32)
    for index in range(len(dual)):
        scores[index] = dot(similarities, dual[index])
    return softmax(scores)


@dataclass
class KernelRidge(Predictor):
    """Format 1's ridge classifier. Gamma is folded into `scale`, and the temperature into `dual`."""

    mean: Floats
    scale: Floats
    support: Floats
    dual: Floats
    shapes: ClassVar = {"mean": "f", "scale": "f", "support": "fs", "dual": "cs"}
    _predict = staticmethod(_kernel_ridge)


@njit(cache=True, fastmath=True)
def _ridge_values(
    features: Floats,
    mean: Floats,
    scale: Floats,
    support: Bytes,
    gamma: Floats,
    dual: Floats,
    offsets: Floats,
) -> NDArray[np.float64]:
    point = standardised(features, mean, scale)
    for index in range(len(point)):
        point[index] = min(max(point[index], -LARGEST_BYTE), LARGEST_BYTE)
    similarities = rbf(point, support, gamma[0])
    values = offsets.astype(np.float64)
    for output in range(len(values)):
        # In double precision, as the terms are large and all but cancel.
        total, row = 0.0, dual[output]
        for index in range(len(row)):
            total += np.float64(row[index]) * similarities[index]
        values[output] += total
    return values


@dataclass
class RidgeValues(Predictor):
    """RBF ridge regression. Reading `support` is most of a prediction's time, so it is kept in bytes."""

    mean: Floats
    scale: Floats
    support: Bytes
    gamma: Floats
    dual: Floats
    offsets: Floats
    shapes: ClassVar = {
        "mean": "f",
        "scale": "f",
        "support": "fs",
        "gamma": "1",
        "dual": "cs",
        "offsets": "c",
    }
    _predict = staticmethod(_ridge_values)


class RidgeChances(RidgeValues):
    """A value for each class, through a softmax."""

    @staticmethod
    def _predict(features: Floats, *arrays: Any) -> Chances:
        return softmax(_ridge_values(features, *arrays))


@njit(cache=True, fastmath=True)
def _tanh_network(
    features: Floats,
    mean: Floats,
    scale: Floats,
    hidden: Floats,
    hidden_bias: Floats,
    output: Floats,
    output_bias: Floats,
) -> Chances:
    standard, units, scores = standardised(features, mean, scale), hidden_bias.copy(), output_bias.copy()
    for unit in range(len(units)):
        units[unit] = np.tanh(units[unit] + dot(standard, hidden[unit]))
    for index in range(len(scores)):
        scores[index] += dot(units, output[index])
    return softmax(scores)


@dataclass
class TanhNetwork(Predictor):
    """One hidden layer of tanh units, and a softmax."""

    mean: Floats
    scale: Floats
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    output_bias: Floats
    shapes: ClassVar = {
        "mean": "f",
        "scale": "f",
        "hidden": "hf",
        "hidden_bias": "h",
        "output": "ch",
        "output_bias": "c",
    }
    _predict = staticmethod(_tanh_network)
