"""Builds the shipped model from simulated dummies: `make model`."""

import sys

import click
import numpy as np
from joblib import Parallel, delayed

from rigside.judges.strike.detector import Samples
from rigside.judges.strike.features import FEATURES
from rigside.judges.strike.model import DUMMY_ZONES, Details
from rigside.training import building
from rigside.training.examples import from_simulation
from rigside.training.experts import Parts, Zones
from rigside.training.fitting import ENERGY_FEATURES, pack
from rigside_models.network import NetworkClassifier
from rigside_sim.link import Link
from rigside_sim.target.blows import Workout
from rigside_sim.target.chips import ChipSettings
from rigside_sim.target.firmware import Target

# Tests and benchmarks use seeds below this, so the model has met none of their dummies.
FIRST_SEED = 1_000_000
_MIRRORED = np.array([0, 2, 1, 4, 3, 5, 7, 6, 8])
# The contact network runs while a subscriber waits, so it is the smaller.
_HIDDEN = {"contact": (96, 48), "strike": (192, 96)}


def build(dummies: int) -> bytes:
    sessions = Parallel(n_jobs=-1, return_as="generator")(
        delayed(_tables)(FIRST_SEED + n) for n in range(dummies)
    )
    with click.progressbar(sessions, dummies, "Simulating", file=sys.stderr) as progress:
        tables = list(progress)
    zones = np.concatenate([zones for _, zones in tables])
    fitted_to = sum(len(zones) for _, zones in tables[: -max(1, dummies // 50)])

    parts: Parts = {}
    scores: dict[str, float] = {
        "dummies": dummies,
        "strikes": fitted_to // 2,
        "held_out": (len(zones) - fitted_to) // 2,
    }
    for stage, hidden in _HIDDEN.items():
        features = np.concatenate([features.pop(stage) for features, _ in tables])
        network = NetworkClassifier(hidden, epochs=16, alpha=0.005).fit(
            features[:fitted_to], zones[:fitted_to]
        )
        scores[f"held_out_{stage}_accuracy"] = round(
            network.score(features[fitted_to:], zones[fitted_to:]), 4
        )
        parts[stage] = network.predictor_, features
    click.echo(scores, err=True)
    details = Details(len(_MIRRORED), [*DUMMY_ZONES], np.unique(zones).tolist(), ENERGY_FEATURES, mounts=[])
    return pack("shipped", "energy", "simulation", scores, details, parts)


def _tables(seed: int) -> tuple[dict[str, Samples], Zones]:
    """One dummy's strikes, and the same again with left and right exchanged."""
    examples = from_simulation(_session(seed))
    features = {}
    for stage, name in ENERGY_FEATURES.items():
        windows = examples.windows(stage)
        features[stage] = np.array(
            [
                FEATURES[name](window)
                for window in [*windows, *(each.of_sensors(_MIRRORED) for each in windows)]
            ]
        )
    return features, np.concatenate([examples.zones, _MIRRORED[examples.zones - 1] + 1])


def _session(seed: int) -> Target:
    rng = np.random.default_rng(seed)
    rate_hz = int(rng.choice([100, 200, 400, 1344], p=[0.06, 0.5, 0.37, 0.07]))
    range_g = int(rng.choice([2, 4, 8, 16], p=[0.1, 0.06, 0.06, 0.78]))
    mode = (
        str(rng.choice(["normal", "high-resolution", "low-power"], p=[0.85, 0.1, 0.05]))
        if rate_hz <= 400
        else "normal"
    )
    lossy = rng.random() < 0.08
    return Target(
        seconds=10,
        seed=seed,
        chips=ChipSettings(rate_hz, range_g, mode),
        workout=Workout(combinations=0.3, pause_s=0.35, scatter_cm=4 if rng.random() < 0.8 else None),
        link=Link(loss=0.08 if lossy else 0),
        frames_per_packet=int(rng.choice([1, 2, 4, 10])) if lossy else rate_hz,
    )


if __name__ == "__main__":
    building.run(build, dummies=30_000)
