"""The classifiers that a taught model pools, each with its scores for strikes that it was not fitted to."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from rigside.errors import InputError
from rigside.judges.strike.detector import Samples
from rigside.judges.strike.model import DUMMY_ZONES, shipped_model
from rigside_models.predictors import Predictor, log_odds
from rigside_models.ridge import KernelRidgeClassifier
from rigside_models.votes import WeightedVoteSVC

Zones = NDArray[np.int64]
Parts = dict[str, tuple[Predictor, Samples]]
"""Predictors by their names in the model file, each with samples of what it reads."""

_MOST_FOR_SEARCH = 1500
_MOST_FOLDS = 5


@dataclass(frozen=True)
class Candidate:
    features: str
    parts: Parts
    """In the order in which they feed each other."""
    held_out: NDArray[Any]
    """Scores, [strike, class]."""
    taught: bool = True
    """Whether it was fitted to this rig."""


def ridge(features: str, samples: Samples, zones: Zones) -> Candidate:
    fitted = KernelRidgeClassifier().fit(samples, zones)
    return Candidate(features, {features: (fitted.predictor_, samples)}, fitted.left_out_)


def from_shipped(stage: str, features: str, samples: Samples, zones: Zones) -> Iterator[Candidate]:
    """What the shipped network says, and what its saying so has meant on this rig, whatever the zones."""
    network = shipped_model().predictor(stage)
    if samples.shape[1] != network.lengths["f"]:  # another number of sensors
        return
    scores = np.array([log_odds(network.probabilities(sample)) for sample in samples])
    shipped: Parts = {f"{stage}-shipped": (network, samples)}
    if set(zones) == set(range(1, len(DUMMY_ZONES) + 1)):
        yield Candidate(features, shipped, scores, taught=False)
    adapter = KernelRidgeClassifier(gamma=0.2, alphas=(0.03,)).fit(scores, zones)
    yield Candidate(features, shipped | {f"{stage}-adapter": (adapter.predictor_, scores)}, adapter.left_out_)


def votes(features: str, samples: Samples, zones: Zones) -> Candidate:
    """The paper's classifier. It is tuned afresh within each fold."""

    def fit(chosen: Any) -> Predictor:
        return tuned_votes(samples[chosen], zones[chosen]).fit(samples[chosen], zones[chosen]).predictor_

    counts = np.unique_counts(zones).counts
    held_out = np.empty((len(zones), len(counts)))
    for fitted_to, held in StratifiedKFold(min(_MOST_FOLDS, counts.min())).split(samples, zones):
        predictor = fit(fitted_to)
        held_out[held] = [log_odds(predictor.probabilities(sample)) for sample in samples[held]]
    return Candidate(features, {features: (fit(slice(None)), samples)}, held_out)


def tuned_votes(features: Samples, zones: Zones) -> WeightedVoteSVC:
    """The paper's classifier, with C and gamma chosen by cross-validation as it says."""
    if zones.max() > features.shape[1] // 4:
        raise InputError(
            f"the paper's method has one zone for each sensor, and there is no sensor {zones.max()}"
        )
    every = -(-len(zones) // _MOST_FOR_SEARCH)
    chosen = np.concatenate(
        [np.flatnonzero(zones == zone)[:: min(every, (zones == zone).sum() // 2)] for zone in set(zones)]
    )
    standard = StandardScaler().fit_transform(features[chosen]) / np.sqrt(features.shape[1])
    grid = {"C": [30, 300, 3000], "gamma": [0.02, 0.1, 0.5]}
    search = GridSearchCV(
        SVC(), grid, cv=StratifiedKFold(min(3, np.unique_counts(zones[chosen]).counts.min())), refit=False
    )
    return WeightedVoteSVC(**search.fit(standard, zones[chosen]).best_params_, part_width=4)
