"""The ways to fit a posture's network."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator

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
from rigside_models.genetic import GeneticNetworkClassifier, Start
from rigside_models.network import NetworkClassifier
from rigside_models.predictors import Floats, Predictor

_SAMPLES_EACH, _FEWEST_SAMPLES, _MOST_SAMPLES = 5000, 15_000, 150_000
_MISSES_PER_SAMPLE, _UNCHANGED = 0.6, 0.3
_LEAST_MISS, _THRESHOLD = 0.03, 0.3
_HIDDEN, _EPOCHS, _PENALTY = (128, 64), 12, 0.0005
_LEAST_VARIANCE, _SHRINKAGE = 1e-4, 0.02
_TIGHT, _LEEWAY_SLOPE = 0.055, 5.0

_PAPER_THRESHOLD = 0.1
_PAPER_MOST_POSTURES = 25
_PAPER_MOST_ERRORS = 16_000  # samples times outputs, which an epoch's time grows with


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
    predictors: dict[str, tuple[Predictor, Floats]]
    """Each with some samples."""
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

    bells = Bells.around([features(own)[:, BUILD] for own in poses.values()], _LEAST_VARIANCE, _SHRINKAGE)
    # The more ways a posture was done in, the likelier that an odd pose is one more. And the misses, which
    # grow in number with the postures, must not outweigh each posture ever more.
    log_spreads = -bells.log_heights() / bells.lengths["f"]
    leeways = _LEEWAY_SLOPE * (log_spreads - np.log(_TIGHT)).clip(0) + np.log(max(len(poses) / 5, 1))
    return Fitted(
        "network",
        {"posture": (fitted.predictor_, samples[-4:])}
        | ({"bells": (bells, bells.means[:1])} if is_local else {}),
        "bones",
        _THRESHOLD,
        dict(zip(poses, leeways.round(2).tolist(), strict=True)) | syllabus.leeways,
    )


def _misses(syllabus: Syllabus, hits: Poses, luck: Generator) -> Poses:
    """Poses of which enough is seen to tell that they are like no template."""
    known = np.concatenate(list(with_other_views(syllabus.templates, syllabus.templates).values()))
    columns = directions(known).T.copy()
    made_up = spoiled(luck.choice(hits, int(_MISSES_PER_SAMPLE * len(hits))), luck)
    misses = with_gaps(np.concatenate([made_up, *views(syllabus.others)]), luck)
    return misses[[mismatch(miss, columns) > _LEAST_MISS for miss in directions(misses)]]


def paper(syllabus: Syllabus, seed: int, start: Start = "chaotic") -> Fitted:
    fitted = paper_network(syllabus.poses, start, seed)
    tests = angles(np.array([own[0] for own in syllabus.templates.values()]))
    return Fitted("paper", {"posture": (fitted.predictor_, tests)}, "angles", _PAPER_THRESHOLD, {})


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
