"""Extreme learning machines: one hidden layer of sigmoids, and output weights that are solved for."""

import numpy as np
from sklearn.linear_model import RidgeCV

from rigside_models.classifier import ArrayClassifier, mean_and_scale
from rigside_models.predictors import Counts, Floats, TanhNetwork

# Outputs are no probabilities. Through a softmax this sharp, a perfect answer reads as 98 %.
_SHARPNESS = 2.0
_ALPHAS = (0.001, 0.01, 0.1, 1.0)
_VALUES_AT_ONCE = 100_000  # so that a batch of candidates stays in the processor's cache


class ElmClassifier(ArrayClassifier):
    """The hidden weights are drawn from -1 to 1, and the output weights fitted by least squares."""

    def __init__(self, hidden: int = 10, random_state: int = 0) -> None:
        self.hidden = hidden
        self.random_state = random_state

    def _fit(self, samples: Floats, classes: Counts) -> TanhNetwork:
        if self.hidden < 1:
            raise ValueError("hidden must be at least 1")
        mean, scale = mean_and_scale(samples)
        inputs = np.vstack([((samples - mean) / scale).T, np.ones(len(samples))]).astype(np.float32)
        targets = (2 * np.eye(len(self.classes_), dtype=np.float32) - 1)[classes]
        weights, output = self._layers(inputs, targets, np.random.default_rng(self.random_state))
        # A sigmoid is (1 + tanh(x / 2)) / 2.
        weights, output = np.asarray(weights / 2), np.asarray(_SHARPNESS * output.T / 2)
        return TanhNetwork(mean, scale, weights[:, :-1], weights[:, -1], output, output.sum(axis=1))

    def _layers(self, inputs: Floats, targets: Floats, luck: np.random.Generator) -> tuple[Floats, Floats]:
        """From inputs [feature and then 1, sample]: the weights [unit, input], and those [unit, class]."""
        weights = _drawn(luck, self.hidden, len(inputs))
        return weights, np.linalg.lstsq(_units(weights, inputs).T.astype(np.float64), targets)[0]


class RegularisedElmClassifier(ElmClassifier):
    """With a ridge penalty on the output weights: `alpha_`, the best of `alphas` by leave-one-out error."""

    def __init__(self, hidden: int = 10, alphas: tuple[float, ...] = _ALPHAS, random_state: int = 0) -> None:
        super().__init__(hidden, random_state)
        self.alphas = alphas

    def _layers(self, inputs: Floats, targets: Floats, luck: np.random.Generator) -> tuple[Floats, Floats]:
        weights = _drawn(luck, self.hidden, len(inputs))
        units = _units(weights, inputs).T.astype(np.float64)
        ridge = RidgeCV(self.alphas, fit_intercept=False).fit(units, targets)
        self.alpha_ = float(ridge.alpha_)
        return weights, ridge.coef_.T


class EvolvedElmClassifier(RegularisedElmClassifier):
    """DE-RELM: differential evolution (rand/1/bin) finds the hidden weights with the least training error.

    The defaults are those of Wang, Li, Han and Ma (2018). `error_` is the root mean square that is left.
    """

    def __init__(
        self,
        hidden: int = 10,
        alphas: tuple[float, ...] = _ALPHAS,
        candidates: int = 200,
        generations: int = 500,
        mutation: float = 0.8,
        crossover: float = 0.6,
        random_state: int = 0,
    ) -> None:
        super().__init__(hidden, alphas, random_state)
        self.candidates = candidates
        self.generations = generations
        self.mutation = mutation
        self.crossover = crossover

    def _layers(self, inputs: Floats, targets: Floats, luck: np.random.Generator) -> tuple[Floats, Floats]:
        if self.candidates < 4:
            raise ValueError("candidates must be at least 4")
        super()._layers(inputs, targets, luck)
        # With two classes, one column of targets is the other negated.
        wanted = targets[:, int(targets.shape[1] == 2) :]
        population = _drawn(luck, self.candidates, self.hidden * len(inputs))
        errors = self._errors(population, inputs, wanted)
        for _ in range(self.generations):
            trials = self._trials(population, luck)
            tried = self._errors(trials, inputs, wanted)
            better = tried <= errors
            population[better], errors[better] = trials[better], tried[better]
        self.error_ = float(errors.min())
        weights = population[errors.argmin()].reshape(self.hidden, -1)
        return weights, _ridge(_units(weights, inputs)[None], targets, self.alpha_)[0]

    def _trials(self, population: Floats, luck: np.random.Generator) -> Floats:
        count, genes = population.shape
        own = np.arange(count)
        # Three different offsets give each candidate three different others.
        offsets = np.empty((count, 0), np.int64)
        for drawn in range(3):
            offset = luck.integers(1, count - drawn, count)
            for taken in np.sort(offsets).T:
                offset += offset >= taken
            offsets = np.column_stack([offsets, offset])
        base, plus, minus = population[(own + offsets.T) % count]
        crossed = luck.random(population.shape, np.float32) < self.crossover
        crossed[own, luck.integers(genes, size=count)] = True
        trials = population + crossed * (base + np.float32(self.mutation) * (plus - minus) - population)
        strays = np.flatnonzero(np.abs(trials) > 1)
        trials.ravel()[strays] = _drawn(luck, len(strays))
        return np.asarray(trials)

    def _errors(self, population: Floats, inputs: Floats, targets: Floats) -> Floats:
        batch = max(_VALUES_AT_ONCE // (self.hidden * len(targets)), 1)
        errors = []
        for first in range(0, len(population), batch):
            weights = population[first : first + batch].reshape(-1, len(inputs))
            units = _units(weights, inputs).reshape(-1, self.hidden, len(targets))
            misses = _ridge(units, targets, self.alpha_).astype(np.float32).mT @ units - targets.T
            errors.append(np.sqrt(np.square(misses).mean(axis=(1, 2))))
        return np.concatenate(errors)


def _drawn(luck: np.random.Generator, *shape: int) -> Floats:
    return 2 * luck.random(shape, np.float32) - 1


def _units(weights: Floats, inputs: Floats) -> Floats:
    units = (weights / 2) @ inputs
    np.tanh(units, out=units)
    units += 1
    units /= 2
    return np.asarray(units)


def _ridge(units: Floats, targets: Floats, alpha: float) -> Floats:
    """The output weights of each of [candidate, unit, sample]."""
    return np.asarray(np.linalg.solve(units @ units.mT + alpha * np.eye(units.shape[1]), units @ targets))
