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
    BUILD,
    FEATURES,
    LONG_BONES,
    TRUNK,
    Poses,
    angles,
    features,
    mismatch,
    poses_of,
    views,
)
from rigside.names import plain_name
from rigside.skeleton import Bodies
from rigside_models.bells import Bells
from rigside_models.predictors import Chances, Counts, Floats, Predictor

UNKNOWN, NO_GUESS = -1, -2
MOST_POSTURES, MOST_TEMPLATES, LONGEST_NAME = 100, 64, 64
_BUILD = BUILD.stop - BUILD.start
_FAMILIAR = 6.0  # further out than this, the pose is not from the camera that they describe
_TAILS = 50  # the bell curves' degrees of freedom
_SAY, _MOST_SAY = 0.5, 5.0  # their weight beside the network, and the most log odds that they can shift

_Template = Annotated[
    list[Annotated[float, Meta(ge=-9, le=9)]], Meta(min_length=2 * BONES, max_length=2 * BONES)
]


class Inputs(NamedTuple):
    of: Callable[[Poses], Floats]
    width: int
    compared: int
    """So many of the first are compared with the templates'."""


INPUTS = {"bones": Inputs(features, FEATURES, 2 * LONG_BONES), "angles": Inputs(angles, ANGLES, ANGLES)}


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
        self._bells, self._heights = predictors.get("bells"), np.zeros(len(self.postures))
        if self._bells:
            fitting = {"c": len(self.postures), "f": _BUILD}
            if not (
                isinstance(self._bells, Bells)
                and self._bells.lengths == fitting
                and self.details.inputs == "bones"
            ):
                raise ValueError("its bell curves do not fit its postures")
            self._heights = self._bells.log_heights()
        self._leeways = np.array([self.details.leeways.get(name, 0.0) for name in self.postures])
        self.templates: dict[str, Poses] = {
            name: np.array(rows, np.float32).view(np.complex64)
            for name, rows in self.details.templates.items()
        }
        # It is for the network to tell left from right.
        self._columns = [
            self._inputs.of(np.concatenate(views(poses)))[:, : self._inputs.compared].T.copy()
            for poses in self.templates.values()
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
        chances = self._network.answers(values)
        distances = self._bells.answers(values[BUILD]) if self._bells else np.zeros(len(self.postures))
        best, confidence, doubt = _weighed(chances, self._leeways, distances, self._heights)
        error = mismatch(values[: self._inputs.compared], self._columns[best]) / self.details.threshold
        if error > 1 or doubt > 0.5:
            return UNKNOWN, max(doubt, 1 - 0.5 / max(error, 1)), best
        return best, confidence, best


@njit(cache=True)
def _weighed(
    chances: Chances, leeways: Chances, distances: Chances, heights: Chances
) -> tuple[int, float, float]:
    """The likeliest posture, its chance, and the chance that the pose is none of them.

    The network has learnt to overlook small differences. Where it hesitates, the bell curves of the examples
    as they were recorded decide.
    """
    count, densities = len(leeways), np.empty(len(leeways))
    highest = -np.inf
    for posture in range(count):
        densities[posture] = heights[posture] - (_TAILS + _BUILD) / 2 * np.log1p(
            distances[posture] * _BUILD / _TAILS
        )
        highest = max(highest, densities[posture])
    say = _SAY if distances[densities.argmax()] < _FAMILIAR else 0.0
    best, most, total, known = 0, 0.0, 0.0, 0.0
    for posture in range(count):
        weight = chances[posture] * np.exp(max(say * (densities[posture] - highest), -_MOST_SAY))
        if weight > most:
            best, most = posture, weight
        total, known = total + weight, known + chances[posture]
    none = chances[count] * np.exp(-leeways[best]) if len(chances) > count else 0.0
    doubt = none / (none + known)
    return best, (1 - doubt) * (most / max(total, 1e-300) + chances[best] / max(known, 1e-300)) / 2, doubt
