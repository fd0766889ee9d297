"""Notices a dummy whose sensors are wired in another order than its zones."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment

from rigside.judges.strike.features import Window
from rigside.judges.strike.model import DUMMY_ZONES, shipped_model
from rigside.training.examples import Examples

Order = tuple[int, ...]
"""For each zone, the sensor that lies there. Both count from 0."""

_EARLY_S = 0.016
_STRIKES_PER_ZONE = 10
# What another order must add to the mean log of the chance that the shipped model gives the right zone.
_CONVINCING, _LEAST_CHANCE = 0.15, 0.01
# Below this no order explains the strikes, as when the labels are wrong or it is no such dummy.
_UNDERSTOOD = np.log(0.25)


def find_wiring(examples: Examples) -> Order | None:
    """The order in which the shipped model best understands the strikes, if that is not the usual one."""
    names = np.array(examples.zone_names, object)[examples.zones - 1].tolist()
    windows = examples.windows("strike")
    if set(names) != set(DUMMY_ZONES) or {len(window.gravity) for window in windows} != {
        3 * len(DUMMY_ZONES)
    }:
        return None
    by_zone = [
        [window for window, name in zip(windows, names, strict=True) if name == zone][:_STRIKES_PER_ZONE]
        for zone in DUMMY_ZONES
    ]

    @cache
    def fit(order: Order) -> float:
        chances = [_chance(window, zone, order) for zone, own in enumerate(by_zone) for window in own]
        return float(np.log(np.add(chances, _LEAST_CHANCE)).mean())

    # A sensor that is always loud adds the same to every order, so its coupling does not matter.
    loudness = [np.mean([_loudness(window) for window in own], axis=0) for own in by_zone]
    usual, loudest = (
        tuple(range(len(DUMMY_ZONES))),
        tuple(linear_sum_assignment(loudness, maximize=True)[1].tolist()),
    )
    best = max(usual, loudest, key=fit)
    while fit(swapped := max(_swaps(best), key=fit)) > fit(best):
        best = swapped
    return best if fit(best) > max(fit(usual) + _CONVINCING, _UNDERSTOOD) else None


def wiring_notice(examples: Examples) -> str | None:
    if not (sensors := find_wiring(examples)):
        return None
    moved = [
        f"sensor {sensor + 1} is at {DUMMY_ZONES[zone]}"
        for zone, sensor in enumerate(sensors)
        if sensor != zone
    ]
    return (
        f"The sensors seem wired in another order: {', '.join(moved)}. The taught model allows for that,"
        " but the shipped one does not."
    )


def _swaps(order: Order) -> Iterator[Order]:
    for one, other in combinations(order, 2):
        yield tuple({one: other, other: one}.get(sensor, sensor) for sensor in order)


def _chance(window: Window, zone: int, order: Order) -> float:
    _, chances = shipped_model().place("strike", window.of_sensors(order))
    assert chances
    return chances[zone]


def _loudness(window: Window) -> list[float]:
    onset = int(window.onset)
    early = window.samples[max(onset - 1, 0) : onset + 2 + round(_EARLY_S * window.rate_hz)]
    energies = (np.diff(early, axis=0) ** 2).reshape(-1, len(DUMMY_ZONES), 3).sum(axis=(0, 2))
    return list(np.log(energies + 1e-3))
