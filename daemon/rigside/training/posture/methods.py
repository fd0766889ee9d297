"""The ways to fit a posture's network."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator
from sklearn.ensemble import ExtraTreesClassifier

from rigside.errors import InputError
from rigside.judges.posture.features import (
    BONES,
    BUILD,
    Poses,
    angles,
    completed,
    directions,
    features,
    mismatch,
    views,
)
from rigside.training.posture.sides import with_other_views
from rigside.training.posture.variety import spoiled, varied, with_gaps
from rigside_models.bells import Bells
from rigside_models.forest import Forest
from rigside_models.genetic import GeneticNetworkClassifier
from rigside_models.network import NetworkClassifier
from rigside_models.predictors import Chances, Floats, Predictor

_SAMPLES_EACH, _FEWEST_SAMPLES, _MOST_SAMPLES = 5000, 15_000, 150_000
_MISSES_PER_SAMPLE, _UNCHANGED = 0.6, 0.3
_LEAST_MISS, _THRESHOLD = 0.03, 0.35
_HIDDEN, _EPOCHS, _PENALTY = (128, 64), 12, 0.0005
_LEAST_VARIANCE, _SHRINKAGE = 1e-4, 0.02
_EVEN_COUNT, _LEEWAY_BY_COUNT, _LEAST_LEEWAY = 9.5, 3.6, -2.4
_TIGHT, _LEEWAY_BY_SPREAD, _MOST_LEEWAY = 0.055, 12.0, 12.0
_TREES, _MOST_FOR_TREES = 60, 20_000

_PAPER_THRESHOLD = 0.1
_PAPER_MOST_POSTURES = 25
_PAPER_MOST_ERRORS = 16_000  # samples times outputs, which an epoch's time grows with


Predictors = dict[str, tuple[Predictor, Floats]]
"""Each with some samples."""


@dataclass(frozen=True)
class Syllabus:
    """What a network is to learn, by posture."""

    poses: dict[str, Poses]
    templates: dict[str, Poses]
    leeways: dict[str, float] = field(default_factory=dict)
    """Of the postures whose poses are not just as the camera in use saw them. The others' are worked out."""
    others: Poses = field(default_factory=lambda: np.empty((0, BONES), np.complex64))
    """Real poses that are none of the postures."""


class Fitted(NamedTuple):
    method: str
    predictors: Predictors
    inputs: Literal["bones", "angles"]
    threshold: float
    leeways: dict[str, float]


Method = Callable[[Syllabus, int], Fitted]
"""Takes a seed too."""


def network(syllabus: Syllabus, seed: int) -> Fitted:
    """Fitted to varied copies of the poses, with one more output for near misses."""
    poses, luck, is_local = syllabus.poses, np.random.default_rng(seed), not syllabus.leeways
    each = int(np.clip(_SAMPLES_EACH * len(poses), _FEWEST_SAMPLES, _MOST_SAMPLES)) // len(poses)
    viewed = with_other_views(poses, syllabus.templates)
    hits = np.concatenate([luck.choice(own, each) for own in viewed.values()])
    # What was hidden in the lesson may be in view tomorrow.
    hits = np.where(luck.random((len(hits), 1)) < 0.3, completed(hits), hits)
    misses = _misses(syllabus, hits, luck)
    classes = np.append(np.arange(len(poses)).repeat(each), np.full(len(misses), len(poses)))
    samples = features(varied(np.concatenate([with_gaps(hits, luck), misses]), luck, _UNCHANGED * is_local))
    fitted = NetworkClassifier(_HIDDEN, _EPOCHS, _PENALTY, seed).fit(samples, classes)

    predictors: Predictors = {"posture": (fitted.predictor_, samples[-4:])}

    recorded = [features(own) for own in poses.values()]
    bells = Bells.around([own[:, BUILD] for own in recorded], _LEAST_VARIANCE, _SHRINKAGE)
    if is_local:
        predictors |= {"bells": (bells, bells.means[:1]), "forest": (_forest(recorded, seed), samples[-4:])}
    by_posture = dict(zip(poses, _leeways(bells).round(2).tolist(), strict=True))
    return Fitted("network", predictors, "bones", _THRESHOLD, by_posture | syllabus.leeways)


def _leeways(bells: Bells) -> Chances:
    """An odd pose is likelier one of the postures, the more there are and the more ways it was done in."""
    for_count = max(_LEEWAY_BY_COUNT * np.log(bells.lengths["c"] / _EVEN_COUNT), _LEAST_LEEWAY)
    log_spreads = -bells.log_heights() / bells.lengths["f"]
    for_spread = _LEEWAY_BY_SPREAD * (log_spreads - np.log(_TIGHT))
    return np.asarray(for_count + for_spread.clip(0, _MOST_LEEWAY))


def _forest(recorded: list[Floats], seed: int) -> Forest:
    thinned = [own[:: len(own) * len(recorded) // _MOST_FOR_TREES + 1] for own in recorded]
    classes = np.arange(len(thinned)).repeat([len(own) for own in thinned])
    trees = ExtraTreesClassifier(_TREES, max_features=3, random_state=seed)
    return Forest.of(trees.fit(np.concatenate(thinned), classes))


def _misses(syllabus: Syllabus, hits: Poses, luck: Generator) -> Poses:
    """Poses of which enough is seen to tell that they are like no template."""
    known = np.concatenate(list(with_other_views(syllabus.templates, syllabus.templates).values()))
    columns = directions(known).T.copy()
    made_up = spoiled(luck.choice(hits, int(_MISSES_PER_SAMPLE * len(hits))), luck)
    misses = with_gaps(np.concatenate([made_up, *views(syllabus.others)]), luck)
    return misses[[mismatch(miss, columns) > _LEAST_MISS for miss in directions(misses)]]


def paper(syllabus: Syllabus, seed: int, network: GeneticNetworkClassifier | None = None) -> Fitted:
    """Fitted to poses spread evenly over each posture's. A `network` that is given is the one to fit."""
    poses = syllabus.poses
    if not 2 <= len(poses) <= _PAPER_MOST_POSTURES:
        raise InputError(f"the paper's method takes 2 to {_PAPER_MOST_POSTURES} postures, not {len(poses)}")
    each = min(_PAPER_MOST_ERRORS // len(poses) ** 2, 200)
    samples = angles(np.concatenate([own[np.arange(each) * len(own) // each] for own in poses.values()]))
    network = network or GeneticNetworkClassifier(random_state=seed)
    network.fit(samples, np.arange(len(poses)).repeat(each))
    return Fitted("paper", {"posture": (network.predictor_, samples[::each])}, "angles", _PAPER_THRESHOLD, {})
