"""Builds the shipped network that tells a loose mount from a sound one, from simulated dummies."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import click
import numpy as np
from numpy.typing import NDArray

from rigside.judges.strike import mounts
from rigside.judges.strike.detector import Samples
from rigside.judges.strike.features import Window
from rigside.training import building
from rigside.training.examples import from_simulation
from rigside.training.shipped import FIRST_SEED
from rigside_models import modelfile
from rigside_models.small_network import SmallNetworkClassifier
from rigside_sim.target.blows import LAYOUT, Workout
from rigside_sim.target.chips import COUNTS_PER_G, ChipSettings
from rigside_sim.target.faults import LOOSE_WAYS, Fault, LooseMount
from rigside_sim.target.firmware import Target

Numbers = NDArray[np.int64]

_SENSORS = len(LAYOUT)
_SOUND_S, _LOOSE_S = 100, 30
_SCENES = 200
_NOISE_G = 0.014
_CONDITIONS = ("sound", *LOOSE_WAYS)
# The chances of mixed work, a drill on one zone, one on a few, and a liking for some force, speed or side.
_MOSTLY_MIXED = (0.8, 0.0, 0.05, 0.15)
_ANY_HABIT = (0.3, 0.25, 0.2, 0.25)


@dataclass(frozen=True)
class _Strikes:
    """One dummy's responses, [strike, sensor, band], from which scenes are put together."""

    sound: Samples
    on_pads: Samples
    loose: Samples
    """The first of the same strikes, with every mount loose."""
    conditions: Numbers
    zones: Numbers
    traits: NDArray[np.float64]
    """The force, duration and direction of each."""


def build(dummies: int) -> bytes:
    with click.progressbar(range(dummies), label="Simulating", file=sys.stderr) as progress:
        tables = [_table(FIRST_SEED + n) for n in progress]
    inputs, conditions = (np.concatenate(column) for column in zip(*tables, strict=True))
    network = SmallNetworkClassifier(hidden=10, epochs=50, alpha=0.1).fit(inputs, conditions)
    scores = {"dummies": dummies, "samples": len(inputs)}
    about = modelfile.About("mounts", "shipped", "haar", "simulation", scores, {})
    return modelfile.dumps(about, {"mount": (network.predictor_, inputs[:8])})


def on_separate_pads(window: Window, zone: int, crosstalk: float, rng: np.random.Generator) -> Window:
    """The same strike, had only the share `crosstalk` of it reached the other zones' sensors."""
    others = np.arange(window.samples.shape[1]) // 3 != zone - 1
    faint = crosstalk * (window.samples - window.gravity) + rng.normal(
        window.gravity, _NOISE_G, window.samples.shape
    )
    return window._replace(samples=np.where(others, faint, window.samples).astype(np.float32))


def _table(seed: int) -> tuple[Samples, Numbers]:
    """Of each scene, the loose sensor, or else the sound one that looks the worst."""
    rng = np.random.default_rng(seed)
    inputs, conditions = [], []
    for earlier, latest, truth in _scenes(_simulate(seed, rng), rng):
        evidence = mounts.evidence(earlier, latest, np.ones(len(truth), bool))
        sensor = truth.argmax() if truth.any() else np.abs(evidence).sum(axis=1).argmax()
        inputs.append(evidence[sensor])
        conditions.append(truth[sensor])
    return np.reshape(inputs, (-1, mounts.BANDS)).astype(np.float32), np.array(conditions, np.int64)


def _simulate(seed: int, rng: np.random.Generator) -> _Strikes:
    rate_hz = int(rng.choice([100, 200, 400, 1344], p=[0.06, 0.35, 0.53, 0.06]))
    range_g = int(rng.choice([2, 4, 8, 16], p=[0.12, 0.04, 0.04, 0.8]))
    target = Target(
        _SOUND_S,
        seed,
        chips=ChipSettings(rate_hz, range_g),
        workout=Workout(combinations=0.2, pause_s=0.55, scatter_cm=rng.uniform(1.5, 4.5)),
        frames_per_packet=rate_hz,
    )
    examples = from_simulation(target)
    windows, crosstalk = examples.windows("strike"), 10 ** rng.uniform(-2.5, -0.7)
    on_pads = [on_separate_pads(*each, crosstalk, rng) for each in zip(windows, examples.zones, strict=True)]

    # A mount changes only its own sensor, so one session with all of them loose serves for each.
    faults = tuple(Fault("loose", sensor + 1) for sensor in range(_SENSORS))
    words = np.concatenate(list(islice(replace(target, faults=faults).frames(), _LOOSE_S + 1)))
    samples = (words / COUNTS_PER_G[range_g]).reshape(len(words), -1).astype(np.float32)
    loose = [
        seen.whole._replace(samples=samples[round(seen.strike.time_s * rate_hz - seen.whole.onset) :])
        for seen in examples.seen
        if seen.strike.time_s < _LOOSE_S
    ]
    traits = {blow.time_s: (blow.force_n, blow.duration_s, blow.direction_deg) for blow in target.blows()}
    return _Strikes(
        sound=_responses(windows),
        on_pads=_responses(on_pads),
        loose=_responses(loose),
        conditions=np.array([_CONDITIONS.index(LooseMount(fault, seed).way) for fault in faults]),
        zones=examples.zones,
        traits=np.array([traits[label.time_s] for label in examples.labels]),
    )


def _responses(windows: list[Window]) -> Samples:
    return np.array([mounts.responses(window) for window in windows])


def _scenes(strikes: _Strikes, rng: np.random.Generator) -> Iterator[tuple[Samples, Samples, Numbers]]:
    """Earlier strikes, later ones, and the condition of each mount in those."""
    for _ in range(_SCENES):
        faulty = rng.random() < 0.2
        habits = _MOSTLY_MIXED if faulty else _ANY_HABIT
        now, then = _habit(strikes, habits, rng), _habit(strikes, habits, rng)
        now = (now[now < len(strikes.loose)] if faulty else now)[: 3 * mounts.LATEST // 2]
        then = then[~np.isin(then, now)][: rng.choice([20, 30, 40, 80, mounts.MOST_EARLIER])]
        sound = strikes.on_pads if not faulty and rng.random() < 0.15 else strikes.sound
        earlier, latest, truth = sound[then], sound[now], np.zeros(_SENSORS, np.int64)
        # Most targets have all their sensors.
        wired = rng.permutation(_SENSORS)[: rng.integers(mounts.FEWEST_SENSORS, 3 * _SENSORS)]
        if faulty and rng.random() < 0.3:
            shift, truth[wired[0]] = _unforeseen(rng)
            latest[:, wired[0]] += shift
        elif faulty:
            latest[:, wired[0]] = strikes.loose[now, wired[0]]
            truth[wired[0]] = strikes.conditions[wired[0]]
        earlier, latest = (mounts.widely_felt(each.take(wired, axis=1)) for each in (earlier, latest))
        if len(earlier) >= mounts.FEWEST_EARLIER and len(latest) >= 3 * mounts.LATEST // 4:
            yield earlier, latest[: mounts.LATEST], truth[wired]


def _unforeseen(rng: np.random.Generator) -> tuple[NDArray[np.float64], int]:
    """A large shift of any shape, so that the network calls no fault sound for being new to it."""
    shape = rng.normal(0, 1.5) + rng.random() * rng.normal(size=mounts.BANDS).cumsum()[::-1]
    shift = shape / np.abs(shape).max() * rng.uniform(0.8, 3)
    way = "muffled" if shift.mean() < 0 else "rattling" if shift[0] > shift[2:].max() + 0.5 else "ringing"
    return shift, _CONDITIONS.index(way)


def _habit(strikes: _Strikes, chances: tuple[float, ...], rng: np.random.Generator) -> Numbers:
    """The strikes of one way to use the dummy, shuffled."""
    zones = rng.permutation(_SENSORS) + 1
    trait = rng.choice(strikes.traits, axis=1) * rng.choice([-1, 1])
    habits = (
        np.isin(strikes.zones, zones),
        np.isin(strikes.zones, zones[:1]),
        np.isin(strikes.zones, zones[: rng.integers(2, 5)]),
        trait > np.quantile(trait, 0.7),
    )
    return rng.permutation(np.flatnonzero(habits[rng.choice(len(habits), p=chances)]))


if __name__ == "__main__":
    building.run(build, dummies=300)
