"""Fits norms and a classifier to people, and scores them on people left out."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from rigside.errors import InputError
from rigside.judges.gait.model import CLASSIFIER, Details, GaitModel
from rigside.judges.gait.norms import Norm, Norms, Values, terms
from rigside.training.gait.people import People
from rigside_models import modelfile
from rigside_models.fuzzy import FuzzyClusterSVC
from rigside_models.predictors import Floats, Predictor

_FEWEST_TYPICAL, _FEWEST_ATYPICAL = 8, 5
_FOLDS = 5
_MOST_REPEATS, _ROWS_FOR_ONE_REPEAT = 10, 1000
# Columns of `terms`: a constant, the leg, the age and its square.
_POLYNOMIALS = ([0, 1], [0, 1, 2], [0, 1, 2, 3])
_LEAST_SPREAD = 0.01
_MOST_CORRELATION = 0.95


class Scores(NamedTuple):
    accuracy: float
    balanced_accuracy: float

    @classmethod
    def of(cls, atypical: NDArray[np.bool_], judged: NDArray[np.bool_]) -> "Scores":
        right = atypical == judged
        by_group = [right[atypical == group].mean() for group in set(atypical.tolist())]
        return cls(round(float(right.mean()), 4), round(float(np.mean(by_group)), 4))


def classifier(method: str, clusters: int = 2, combine: str = "blend") -> FuzzyClusterSVC:
    """`paper` has the paper's width and penalty; the others have the defaults of scikit-learn's SVC."""
    estimator = FuzzyClusterSVC(1 if method == "svc" else clusters, combine, class_weight="balanced")
    if method != "paper":
        estimator.set_params(C=1, sigma=1)
    return estimator


def plain_svc() -> Any:
    return make_pipeline(StandardScaler(), SVC(class_weight="balanced"))


def check(people: People, needs_atypical: bool) -> None:
    typical, atypical = np.bincount(people.atypical, minlength=2)
    if typical < _FEWEST_TYPICAL:
        raise InputError(f"it takes {_FEWEST_TYPICAL} typical people or more, and there are {typical}")
    if (atypical or needs_atypical) and atypical < _FEWEST_ATYPICAL:
        raise InputError(f"it takes {_FEWEST_ATYPICAL} people in other groups, and there are {atypical}")


def fit_norms(people: People) -> Norms:
    """O'Malley's detrending, on the typical people. Each measure takes the polynomial that predicts best."""
    typical = people.chosen(~people.atypical)
    inputs = np.array([terms(age_years, leg_m) for _, age_years, leg_m in typical.each()])
    (lengths, length_misses), (cadences, cadence_misses) = (
        _detrend(inputs, each) for each in typical.values.T
    )
    correlation = np.mean(length_misses * cadence_misses) / (lengths.spread * cadences.spread)
    uses_leg = lengths.weights[1] or cadences.weights[1]
    return Norms(
        (lengths, cadences),
        float(correlation.clip(-_MOST_CORRELATION, _MOST_CORRELATION)),
        (math.floor(people.ages_years.min()), math.ceil(people.ages_years.max())),
        (float(people.legs_m.min()), float(people.legs_m.max())) if uses_leg else None,
    )


def _detrend(inputs: Values, values: Values) -> tuple[Norm, Values]:
    """And by how much each person is missed when left out, which is the spread that a newcomer meets."""
    fits, varies = [], np.ptp(inputs, axis=0) > 0
    for polynomial in _POLYNOMIALS:
        columns = [column for column in polynomial if column == 0 or varies[column]]
        inverse, weights = np.linalg.pinv(inputs[:, columns]), np.zeros(inputs.shape[1])
        weights[columns] = inverse @ values
        leverages = np.einsum("ij,ji->i", inputs[:, columns], inverse).clip(max=0.999)
        fits.append((weights, (values - inputs @ weights) / (1 - leverages)))
    weights, misses = min(fits, key=lambda fit: float(fit[1] @ fit[1]))
    constant, leg, age, square = weights.tolist()
    spread = max(math.sqrt(np.mean(misses**2)), _LEAST_SPREAD * values.mean())
    return Norm((constant, leg, age, square), float(values.mean()), float(spread)), misses


def normalised(people: People, norms: Norms) -> Values:
    return np.array([norms.normalised(*person) for person in people.each()])


def cross_validated(people: People, estimator: Any, normalise: bool = True) -> Scores:
    """The norms too are fitted afresh in each fold. With no estimator, the distance from them decides."""
    truths, verdicts = [], []
    for fitted, held in _folds(people):
        norms = fit_norms(fitted)
        known, new = (normalised(each, norms) if normalise else each.values for each in (fitted, held))
        truths.append(held.atypical)
        if estimator is None:
            verdicts.append([norms.is_far(norms.z_scores(each), None) for each in new])
        else:
            verdicts.append(clone(estimator).fit(known, fitted.atypical).predict(new))
    return Scores.of(np.concatenate(truths), np.concatenate(verdicts))


def _folds(people: People) -> Iterator[tuple[People, People]]:
    repeats = min(max(_ROWS_FOR_ONE_REPEAT // len(people.atypical), 1), _MOST_REPEATS)
    splitter = RepeatedStratifiedKFold if people.atypical.any() else RepeatedKFold
    splits = splitter(n_splits=_FOLDS, n_repeats=repeats, random_state=0).split(
        people.values, people.atypical
    )
    return ((people.chosen(fitted), people.chosen(held)) for fitted, held in splits)


def as_the_paper(people: People) -> dict[str, Scores]:
    """Its three kernels, its two ways to combine the clusters, and a plain SVC."""
    kernels = {"linear": {"degree": 1}, "quadratic": {"degree": 2}, "rbf": {}}
    scores = {
        f"fcm-svm {kernel} {combine}": cross_validated(
            people, classifier("paper", combine=combine).set_params(**settings)
        )
        for kernel, settings in kernels.items()
        for combine in ("blend", "nearest")
    }
    return scores | baselines(people)


def baselines(people: People) -> dict[str, Scores]:
    return {
        "plain svc": cross_validated(people, plain_svc()),
        "plain svc, not normalised": cross_validated(people, plain_svc(), normalise=False),
    }


def describe(people: People) -> str:
    typical, others = np.bincount(people.atypical, minlength=2)
    groups = f"{typical} typical and {others} other" if others else f"{typical} typical"
    return f"{groups} people of {people.ages_years.min():.0f} to {people.ages_years.max():.0f} years"


def train(people: People, name: str, method: str, estimator: FuzzyClusterSVC) -> GaitModel:
    """With only typical people there is nothing to tell apart, so the model holds their norms alone."""
    check(people, needs_atypical=False)
    norms = fit_norms(people)
    details = msgspec.structs.replace(GaitModel.shipped().details, norms=norms, norms_credit="")
    if people.atypical.any():
        scores = {method: cross_validated(people, estimator)} | baselines(people)
        samples = normalised(people, norms).astype(np.float32)
        predictors = {CLASSIFIER: (estimator.fit(samples, people.atypical).predictor_, samples[:5])}
    else:
        method, scores, predictors = "norms", {"norms": cross_validated(people, None)}, {}
    held_out = {each: score._asdict() for each, score in scores.items()}
    about = modelfile.About("gait", name, method, describe(people), held_out, {})
    return GaitModel(pack(about, details, **predictors), "the new model")


def evaluate(people: People, model: GaitModel) -> tuple[Scores, int]:
    """And how many people the model's norms cover, for only they are judged."""
    norms = model.details.norms
    covered = people.chosen(np.array([norms.obstacle(*person[1:]) is None for person in people.each()]))
    if not len(covered.atypical):
        needs = " and a height_m or leg_length_m to match" if norms.legs_m else ""
        raise InputError(
            f"model {model.about.name} covers nobody here: it needs an age from {norms.ages_years[0]:g} to"
            f" {norms.ages_years[1]:g}{needs}; train a model on this table, or give --protocol paper"
        )
    judged = np.array([model.assess(*person).verdict == "atypical" for person in covered.each()])
    return Scores.of(covered.atypical, judged), len(judged)


def pack(about: modelfile.About, details: Details, **predictors: tuple[Predictor, Floats]) -> bytes:
    return modelfile.dumps(msgspec.structs.replace(about, details=msgspec.to_builtins(details)), predictors)
