"""Labelled walking trials from several labs, and the timing of foot strikes that fits them."""

import json
import string
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from rigside.events import MarkerJudgment
from rigside.files.takes import read_take
from rigside.judges.gait.model import GaitModel
from rigside.judges.gait.strikes import Timing
from rigside.training.gait.strikes import FootStrike, match
from rigside.training.judged import of_scene
from rigside_sim.mocap.cameras import Cameras
from rigside_sim.mocap.scene import Scene

_SMOOTHINGS_S = (0.011, 0.014, 0.017, 0.02)
_IMPACTS = (0, 0.01, 0.02, 0.04, 0.08)
_SAME_LAB = {"pd": "fukuchi"}
_TO_Z_UP = {"Y": [2, 0, 1], "Z": [0, 1, 2]}


@dataclass(frozen=True)
class Trial:
    name: str
    scene: Scene
    expected: dict[str, Any]

    @property
    def lab(self) -> str:
        source = self.name.rstrip(string.digits)
        return _SAME_LAB.get(source, source)

    def labels(self, key: str = "events_s") -> list[FootStrike]:
        events = self.expected[key] or {}
        sides = {"L": "left", "R": "right"}
        return [FootStrike(time_s, sides[side]) for side in events for time_s in events[side]["strike"]]

    def judged(self, model: GaitModel | None = None, **keys: Any) -> list[MarkerJudgment]:
        return of_scene(self.scene, "gait", model, **keys)

    def filmed(self, cameras: Cameras, seed: int = 0) -> "Trial":
        names, positions, rate_hz = self.scene.names, self.scene.positions, self.scene.rate_hz
        return replace(self, scene=cameras.film(names, positions, rate_hz, np.random.default_rng(seed)))


def read_trial(folder: Path) -> Trial:
    """It holds `markers.trc` and `expected.json`."""
    take, expected = read_take(folder / "markers.trc"), json.loads((folder / "expected.json").read_bytes())
    positions = take.positions[..., _TO_Z_UP[expected["up_axis"]]]
    return Trial(folder.name, Scene(take.rate_hz, take.names, positions), expected)


def read_trials(folder: Path) -> list[Trial]:
    return [read_trial(path.parent) for path in sorted(folder.glob("*/expected.json"))]


class Tuning:
    """The errors of each setting on each trial, both as it is and as noisy as a live stream."""

    def __init__(self, trials: Sequence[Trial], model_with: Callable[[Timing], GaitModel]) -> None:
        self._trials, self._model_with = trials, model_with
        copies = [*trials, *(trial.filmed(Cameras(1, 0, 0)) for trial in trials)]
        self._errors_s = {
            shape: [
                (trial.lab, error_s)
                for model in [model_with(Timing(*shape, 0))]
                for trial in copies
                for error_s in match(trial.labels(), trial.judged(model)).errors_s.values()
            ]
            for shape in product(_SMOOTHINGS_S, _IMPACTS)
        }

    def best(self, without_lab: str | None = None) -> Timing:
        """The least absolute error. A lab counts by the root of its strikes, or two labs would decide."""
        fits = []
        for shape, labelled in self._errors_s.items():
            labs, errors_s = zip(*(each for each in labelled if each[0] != without_lab), strict=True)
            counts = Counter(labs)
            weights = [counts[lab] ** -0.5 for lab in labs]
            bias_s = float(np.quantile(errors_s, 0.5, weights=weights, method="inverted_cdf"))
            error_s = np.average(np.abs(np.subtract(errors_s, bias_s)), weights=weights)
            fits.append((error_s, Timing(*shape, round(-bias_s, 4))))
        return min(fits, key=lambda fit: fit[0])[1]

    def left_out(self) -> dict[str, GaitModel]:
        """For each lab, the model that the other labs give."""
        return {lab: self._model_with(self.best(lab)) for lab in {trial.lab for trial in self._trials}}
