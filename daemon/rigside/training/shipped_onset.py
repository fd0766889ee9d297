"""Builds the shipped onset network from simulated dummies."""

from collections.abc import Iterator
from dataclasses import replace

import click
import numpy as np
from joblib import Parallel, delayed

from rigside.judges.strike.detector import Samples
from rigside.judges.strike.features import Window
from rigside.judges.strike.onset_check import doubtful_trend
from rigside.training import building
from rigside.training.examples import detected
from rigside.training.labels import Label, match
from rigside.training.shipped import FIRST_SEED
from rigside_models import modelfile
from rigside_models.small_network import SmallNetworkClassifier
from rigside_sim.target.blows import Blow, Floats, Workout
from rigside_sim.target.chips import ChipSettings
from rigside_sim.target.firmware import Target

_CLOSE_S = 0.075


class LookAlikes(Workout):
    """Light blows and brisk shoves. In a plain workout the detector errs too seldom to learn from."""

    def blows(self, sensors: Floats, rng: np.random.Generator) -> Iterator[Blow]:
        for blow in super().blows(sensors, rng):
            if blow.zone:
                yield replace(blow, force_n=blow.force_n / 2)
            else:
                force_n, duration_s, roundness = rng.uniform((250, 0.2, 1), (500, 0.3, 1.2))
                yield replace(blow, force_n=force_n, duration_s=duration_s, roundness=roundness)


def onsets(target: Target) -> list[tuple[Window, bool]]:
    """Each onset that the detector accepts, and whether a blow made it."""
    found = detected(target.datagrams())
    labels = [Label("the simulator", truth.time_s, truth.zone, boot=truth.boot) for truth in target.truth()]
    struck = {id(each) for _, each in match(labels, found, _CLOSE_S)}
    return [(each.seen.whole, id(each) in struck) for each in found]


def doubtful_examples(dummies: int) -> tuple[Samples, list[bool]]:
    sessions = Parallel(n_jobs=-1)(delayed(_doubtful)(FIRST_SEED + n) for n in range(dummies))
    examples = [example for session in sessions for example in session]
    return np.array([trend for trend, _ in examples]), [struck for _, struck in examples]


def build(dummies: int) -> bytes:
    trends, struck = doubtful_examples(dummies)
    network = SmallNetworkClassifier(hidden=10, alpha=0.1).fit(trends, struck)
    scores = {
        "dummies": dummies,
        "true": sum(struck),
        "false": struck.count(False),
        "epochs": network.n_iter_,
    }
    click.echo(scores, err=True)
    about = modelfile.About("onset", "shipped", "levenberg-marquardt", "simulation", scores, {})
    return modelfile.dumps(about, {"onset": (network.predictor_, trends[:5])})


def _doubtful(seed: int) -> list[tuple[Samples, bool]]:
    rng = np.random.default_rng(seed)
    chips = ChipSettings(
        int(rng.choice([200, 400, 1344], p=[0.45, 0.45, 0.1])), int(rng.choice([2, 16], p=[0.3, 0.7]))
    )
    if chips.rate_hz <= 400:
        mode = rng.choice(["normal", "high-resolution", "low-power"], p=[0.6, 0.2, 0.2])
        chips = replace(chips, mode=str(mode))
    workout = LookAlikes(combinations=0.3, shoves=0.7, pause_s=0.3)
    target = Target(10, seed, chips=chips, workout=workout, frames_per_packet=200)
    trends = [(doubtful_trend(window), struck) for window, struck in onsets(target)]
    return [(trend, struck) for trend, struck in trends if trend is not None]


if __name__ == "__main__":
    building.run(build, dummies=2000, fewest=100)
