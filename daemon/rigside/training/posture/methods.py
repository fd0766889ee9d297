"""The ways to fit a posture's network. Each takes the poses and the templates, by posture, and a seed."""

from typing import Literal, NamedTuple

import numpy as np

from rigside.errors import InputError
from rigside.judges.posture.features import Poses, angles, completed, directions, features, mismatch
from rigside.training.posture.sides import with_other_views
from rigside.training.posture.variety import spoiled, varied
from rigside_models.genetic import GeneticNetworkClassifier, Start
from rigside_models.network import NetworkClassifier
from rigside_models.predictors import Predictor

_SAMPLES_EACH, _FEWEST_SAMPLES, _MOST_SAMPLES = 5000, 15_000, 150_000
_MISSES_PER_SAMPLE = 0.6
_LEAST_MISS, _THRESHOLD = 0.03, 0.2
_HIDDEN, _EPOCHS, _PENALTY = (128, 64), 5, 0.002

_PAPER_THRESHOLD = 0.1
_PAPER_MOST_POSTURES = 25
_PAPER_MOST_ERRORS = 16_000  # samples times outputs, which an epoch's time grows with


class Fitted(NamedTuple):
    network: Predictor
    inputs: Literal["bones", "angles"]
    threshold: float


def network(poses: dict[str, Poses], templates: dict[str, Poses], seed: int) -> Fitted:
    """Fitted to varied copies of the poses, with one more output for near misses."""
    luck = np.random.default_rng(seed)
    each = int(np.clip(_SAMPLES_EACH * len(poses), _FEWEST_SAMPLES, _MOST_SAMPLES)) // len(poses)
    hits = np.concatenate([luck.choice(own, each) for own in with_other_views(poses, templates).values()])
    # What was hidden in the lesson may be in view tomorrow.
    hits = np.where(luck.random((len(hits), 1)) < 0.3, completed(hits), hits)

    known = directions(np.concatenate(list(with_other_views(templates, templates).values()))).T.copy()
    misses = spoiled(luck.choice(hits, int(_MISSES_PER_SAMPLE * len(hits))), luck)
    misses = misses[[mismatch(miss, known) > _LEAST_MISS for miss in directions(misses)]]

    classes = np.append(np.arange(len(poses)).repeat(each), np.full(len(misses), len(poses)))
    samples = features(varied(np.concatenate([hits, misses]), luck))
    fitted = NetworkClassifier(_HIDDEN, _EPOCHS, _PENALTY, seed).fit(samples, classes)
    return Fitted(fitted.predictor_, "bones", _THRESHOLD)


def paper(poses: dict[str, Poses], templates: dict[str, Poses], seed: int) -> Fitted:
    return Fitted(paper_network(poses, "chaotic", seed).predictor_, "angles", _PAPER_THRESHOLD)


def paper_network(poses: dict[str, Poses], start: Start, seed: int) -> GeneticNetworkClassifier:
    """Fitted to poses spread evenly over each posture's."""
    if not 2 <= len(poses) <= _PAPER_MOST_POSTURES:
        raise InputError(f"the paper's method takes 2 to {_PAPER_MOST_POSTURES} postures, not {len(poses)}")
    each = min(_PAPER_MOST_ERRORS // len(poses) ** 2, 200)
    spread = [own[np.arange(each) * len(own) // each] for own in poses.values()]
    classes = np.arange(len(poses)).repeat(each)
    return GeneticNetworkClassifier(start=start, random_state=seed).fit(
        angles(np.concatenate(spread)), classes
    )
