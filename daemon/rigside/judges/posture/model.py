"""A model of postures: a network that names a pose, and the templates that the pose must then match."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta
from numba import njit
from numpy.typing import NDArray

from rigside.judges.model import JudgeModel
from rigside.judges.posture.features import (
    ANGLES,
    BONES,
    FEATURES,
    TRUNK,
    Poses,
    angles,
    directions,
    features,
    mismatch,
    poses_of,
    views,
)
from rigside.judges.posture.tiebreak import Tiebreak
from rigside.names import plain_name
from rigside.skeleton import Bodies
from rigside_models.predictors import Chances, Counts, Floats, Predictor

UNKNOWN, NO_GUESS = -1, -2
MOST_POSTURES, MOST_TEMPLATES, LONGEST_NAME = 100, 64, 64
_Template = Annotated[
    list[Annotated[float, Meta(ge=-9, le=9)]], Meta(min_length=2 * BONES, max_length=2 * BONES)
]


class Inputs(NamedTuple):
    of: Callable[[Poses], Floats]
    width: int
    compared: Callable[[Poses], Floats]
    """What is kept of a template, to be compared with as many of the first inputs."""


INPUTS = {"bones": Inputs(features, FEATURES, directions), "angles": Inputs(angles, ANGLES, angles)}


class Details(msgspec.Struct):
    inputs: Literal["bones", "angles"]
    threshold: Annotated[float, Meta(gt=0)]
    """The greatest mean squared error at which a pose matches a template."""
    templates: dict[str, Annotated[list[_Template], Meta(min_length=1, max_length=MOST_TEMPLATES)]]
    """By posture, in the order of the network's outputs. It may have one more, for none of them."""
    leeways: dict[str, Annotated[float, Meta(ge=-50, le=50)]] = {}
    """The log odds by which a posture may trail "none of them" and yet be named."""
    fitted_on: list[int] = []
    """Checksums of some of the poses that it was fitted on."""


class Opinions(NamedTuple):
    guesses: Counts
    confidences: NDArray[np.float64]
    nearest: Counts
    """The likeliest posture, even of a pose that is unknown."""


def posture_name(label: str) -> str:
    """`PushUp_Low` and `push-up low` are `push_up_low`."""
    return plain_name(re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", label))


def spelling(name: str) -> str:
    """What all the ways to write a posture's name have in common."""
    return plain_name(name).replace("_", "")


def is_teachable(name: str) -> bool:
    return name == plain_name(name) and 0 < len(name) <= LONGEST_NAME and spelling(name) != "unknown"


class PostureModel(JudgeModel):
    KIND = "posture"

    def _unpack(self, details: dict[str, Any], predictors: dict[str, Predictor]) -> None:
        self.details = msgspec.convert(details, Details)
        self.postures = list(self.details.templates)
        if not (0 < len(self.postures) <= MOST_POSTURES and all(map(is_teachable, self.postures))):
            raise ValueError(f"it does not have 1 to {MOST_POSTURES} postures with plain names")
        if "posture" not in predictors:
            raise ValueError("it has no network")
        self._network, self._inputs = predictors["posture"], INPUTS[self.details.inputs]
        outputs = len(self._network.answers(np.zeros(self._inputs.width, np.float32)))
        if outputs - len(self.postures) not in (0, 1):
            raise ValueError("its postures do not fit its network")
        self._tiebreak, self._even = None, np.ones(len(self.postures))
        if "bells" in predictors and self.details.inputs == "bones":
            self._tiebreak = Tiebreak(predictors["bells"], predictors.get("forest"), len(self.postures))
        self._leeways = np.array([self.details.leeways.get(name, 0.0) for name in self.postures])
        self.templates: dict[str, Poses] = {
            name: np.array(rows, np.float32).view(np.complex64)
            for name, rows in self.details.templates.items()
        }
        # It is for the network to tell left from right.
        self._columns = [
            self._inputs.compared(np.concatenate(views(poses))).T.copy() for poses in self.templates.values()
        ]

    def judge(self, bodies: Bodies) -> tuple[Counts, NDArray[np.float64]]:
        """For each body an index into `postures`, UNKNOWN or NO_GUESS, and the chance that this is right."""
        return self.opinions(poses_of(bodies))[:2]

    def opinions(self, poses: Poses) -> Opinions:
        count = len(poses)
        opinions = Opinions(np.empty(count, np.int64), np.empty(count), np.empty(count, np.int64))
        for person, values in enumerate(self._inputs.of(poses)):
            is_seen = poses[person, TRUNK] == poses[person, TRUNK]
            opinion = self._opinion(values) if is_seen else (NO_GUESS, 0.0, NO_GUESS)
            opinions.guesses[person], opinions.confidences[person], opinions.nearest[person] = opinion
        return opinions

    def _opinion(self, values: Floats) -> tuple[int, float, int]:
        weights = self._tiebreak.weights(values) if self._tiebreak else self._even
        best, confidence, doubt = _weighed(self._network.answers(values), weights, self._leeways)
        error = mismatch(values, self._columns[best]) / self.details.threshold
        if error > 1 or doubt > 0.5:
            return UNKNOWN, max(doubt, 1 - 0.5 / max(error, 1)), best
        return best, confidence, best


@njit(cache=True)
def _weighed(chances: Chances, weights: Chances, leeways: Chances) -> tuple[int, float, float]:
    """The likeliest posture, its chance, and the chance that the pose is none of them."""
    best, known, weighed = 0, 1e-300, 1e-300
    for posture in range(len(weights)):
        known, weighed = known + chances[posture], weighed + chances[posture] * weights[posture]
        if chances[posture] * weights[posture] > chances[best] * weights[best]:
            best = posture
    none = chances[-1] * np.exp(-leeways[best]) if len(chances) > len(weights) else 0.0
    doubt = none / (none + known)
    # The weights were fitted to the same examples as the network, so together they are too sure.
    return best, (1 - doubt) * chances[best] * (weights[best] / weighed + 1 / known) / 2, doubt
