"""The paper's weighted votes as named arrays, with the compiled code that predicts one sample."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numba import njit

from rigside_models.predictors import Chances, Counts, Floats, Predictor, dot, rbf, softmax, standardised

# Votes are no probabilities. Through a softmax this sharp, a lead of one whole vote reads as 95 %.
_VOTE_SHARPNESS = 3.0


@njit(cache=True, fastmath=True)
def pair_decisions(
    features: Floats,
    mean: Floats,
    scale: Floats,
    support: Floats,
    starts: Counts,
    dual: Floats,
    intercepts: Floats,
) -> Floats:
    """LibSVM's decision value for each pair of classes (0, 1), (0, 2) and so on. Positive is the first."""
    similarities = rbf(standardised(features, mean, scale), support)
    decisions, pair = np.empty(len(intercepts), np.float32), 0
    for i in range(len(starts) - 1):
        for j in range(i + 1, len(starts) - 1):
            first = dot(dual[j - 1][starts[i] : starts[i + 1]], similarities[starts[i] : starts[i + 1]])
            second = dot(dual[i][starts[j] : starts[j + 1]], similarities[starts[j] : starts[j + 1]])
            decisions[pair] = first + second + intercepts[pair]
            pair += 1
    return decisions


@njit(cache=True, fastmath=True, error_model="numpy")
def _mean_distance(
    own: Floats, examples: Floats, first: int, end: int, neighbours: int, rescale: bool
) -> float:
    """From one class's part of a sample to its nearest examples. The last value is the part's size."""
    squares, sizes = np.zeros(end - first, np.float32), examples[-1][first:end]
    for feature in range(len(own)):
        value, size, row = own[feature], own[-1], examples[feature][first:end]
        for index in range(len(row)):
            apart = value - row[index] * (
                size / (sizes[index] + np.float32(1e-9)) if rescale else np.float32(1)
            )
            squares[index] += apart * apart
    # Floats that are not negative sort as their bits do, and only the integer minimum vectorises.
    keys = squares.view(np.int32)
    taken, total, count, above = 0, 0.0, min(neighbours, len(keys)), np.int32(-1)
    while taken < count:
        least, ties = np.int32(2**31 - 1), 0
        for key in keys:
            least = min(least, key if key > above else np.int32(2**31 - 1))
        for key in keys:
            ties += key == least
        ties = min(max(ties, 1), count - taken)
        taken, total, above = taken + ties, total + ties * np.sqrt(np.int32(least).view(np.float32)), least
    return total / count + 1e-9


@njit(cache=True, fastmath=True)
def _weighted_votes(
    features: Floats,
    mean: Floats,
    scale: Floats,
    support: Floats,
    starts: Counts,
    dual: Floats,
    intercepts: Floats,
    sigmoids: Floats,
    examples: Floats,
    example_starts: Counts,
    parts: Counts,
    options: Floats,
) -> Chances:
    decisions = pair_decisions(features, mean, scale, support, starts, dual, intercepts)
    distances, votes = np.empty(len(parts)), np.zeros(len(parts), np.float32)
    neighbours, rescale, power = options[0], options[1], options[2]
    for i in range(len(parts)):
        own, first, end = (
            features[parts[i] : parts[i] + len(examples)],
            example_starts[i],
            example_starts[i + 1],
        )
        distances[i] = _mean_distance(own, examples, first, end, int(neighbours), rescale > 0) ** power
    pair = 0
    for i in range(len(parts)):
        for j in range(i + 1, len(parts)):
            odds_against = np.exp(min(-sigmoids[pair, 0] * decisions[pair] - sigmoids[pair, 1], 60.0))
            share = distances[j] / (distances[j] + odds_against * distances[i])
            votes[i] += _VOTE_SHARPNESS * share
            votes[j] += _VOTE_SHARPNESS * (1 - share)
            pair += 1
    return softmax(votes)


@dataclass
class WeightedVotes(Predictor):
    """One-against-one RBF SVMs whose votes are weighted by each class's distance to its own examples.

    `parts` says where each class's own features start. `options` holds the number of neighbours, whether
    examples are rescaled to the sample's size, and the power to which distances are raised.
    """

    mean: Floats
    scale: Floats
    support: Floats
    starts: Counts
    dual: Floats
    intercepts: Floats
    sigmoids: Floats
    examples: Floats
    example_starts: Counts
    parts: Counts
    options: Floats
    shapes: ClassVar = {
        "mean": "f",
        "scale": "f",
        "support": "fs",
        "starts": "b",
        "dual": "ds",
        "intercepts": "p",
        "sigmoids": "p2",
        "examples": "we",
        "example_starts": "b",
        "parts": "c",
        "options": "3",
    }
    _predict = staticmethod(_weighted_votes)

    def _adds_up(self) -> bool:
        size, classes = self.lengths, len(self.parts)
        expected = {"b": classes + 1, "d": classes - 1, "p": classes * (classes - 1) // 2, "2": 2, "3": 3}
        return bool(
            expected.items() <= size.items()
            and self.options[0] >= 1
            and (np.diff(self.example_starts) > 0).all()
            and self.example_starts[[0, -1]].tolist() == [0, size["e"]]
            and 0 <= self.parts.min() <= self.parts.max() <= size["f"] - size["w"]
        )
