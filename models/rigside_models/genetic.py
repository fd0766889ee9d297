"""A small network whose first weights are found by a genetic algorithm, with or without chaos."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.random import Generator

from rigside_models.levenberg import Doubles
from rigside_models.small_network import Lesson, SmallNetworkClassifier

Start = Literal["plain", "genetic", "chaotic"]
STARTS: tuple[Start, ...] = ("plain", "genetic", "chaotic")

_INDIVIDUALS, _GENERATIONS, _PATIENCE, _INDEX = 15, 20, 5, 10
_CROSSING, _MUTATING = 0.9, 0.1
_CHAOTIC_TRIES = 15


def evolve(cost: Callable[[Doubles], float], genes: int, luck: Generator, *, chaotic: bool) -> Doubles:
    """The cheapest individual found. Its genes lie between -1 and 1."""
    population = luck.uniform(-1, 1, (_INDIVIDUALS, genes))
    costs = np.array([cost(each) for each in population])
    chaos, stalled = luck.uniform(0.01, 0.99, genes), 0
    for generation in range(_GENERATIONS):
        elite, least = population[costs.argmin()], costs.min()
        fitness = costs.max() - costs + 1e-12
        mothers, fathers = luck.choice(population, (2, _INDIVIDUALS // 2), p=fitness / fitness.sum())
        children = _mutated(_crossed(mothers, fathers, luck), luck).clip(-1, 1)
        population = np.vstack([elite, children])
        costs = np.array([least, *map(cost, children)])
        best, reach = costs.argmin(), 0.5 * (1 - generation / _GENERATIONS) ** 2
        for _ in range(_CHAOTIC_TRIES if chaotic else 0):
            chaos = 4 * chaos * (1 - chaos)  # the logistic map
            trial = (1 - reach) * population[best] + reach * (2 * chaos - 1)
            if (tried := cost(trial)) < costs[best]:
                population[best], costs[best] = trial, tried
        stalled = 0 if costs[best] < least else stalled + 1
        if stalled == _PATIENCE:
            break
    return np.asarray(population[costs.argmin()])


def _crossed(mothers: Doubles, fathers: Doubles, luck: Generator) -> Doubles:
    """Simulated binary crossover."""
    draws = luck.random(mothers.shape)
    spread = np.where(draws <= 0.5, 2 * draws, 0.5 / (1 - draws)) ** (1 / (_INDEX + 1))
    spread *= luck.choice([-1, 1], spread.shape)  # either child may take after either parent
    spread[luck.random(len(spread)) >= _CROSSING] = 1
    middle, half = (mothers + fathers) / 2, spread * (mothers - fathers) / 2
    return np.vstack([middle + half, middle - half])


def _mutated(children: Doubles, luck: Generator) -> Doubles:
    """Polynomial mutation."""
    draws = luck.uniform(-1, 1, children.shape)
    shifts = np.sign(draws) * (1 - np.abs(draws) ** (1 / (_INDEX + 1)))
    return np.asarray(children + 2 * shifts * (luck.random(children.shape) < _MUTATING))


class GeneticNetworkClassifier(SmallNetworkClassifier):
    """A `plain` start is one individual drawn at random. `first_error_` is the start's mean squared error."""

    def __init__(
        self,
        hidden: int = 13,
        start: Start = "chaotic",
        epochs: int = 40,
        alpha: float = 0.01,
        goal: float = 0.001,
        random_state: int = 0,
    ) -> None:
        super().__init__(hidden, epochs, alpha, goal, random_state)
        self.start = start

    def _first_weights(self, lesson: Lesson) -> Doubles:
        if self.start not in STARTS:
            raise ValueError(f"start must be one of {STARTS}")
        luck = np.random.default_rng(self.random_state)
        drawn = luck.uniform(-1, 1, len(lesson.first_weights(0)))
        if self.start == "plain":
            return drawn
        return evolve(lesson.mean_error, len(drawn), luck, chaotic=self.start == "chaotic")
