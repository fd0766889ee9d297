"""Fits each method to labelled attempts, and scores it on ones that it has not seen."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, StratifiedShuffleSplit, cross_val_predict
from sklearn.svm import SVC

from rigside.errors import InputError
from rigside.judges.vault.advice import ADVISED, MOST_REMEMBERED
from rigside.judges.vault.features import FEATURES, MARGINS, Measures
from rigside.judges.vault.model import Classifier, Details
from rigside.names import plain_name
from rigside.training.vault.attempts import Attempt
from rigside.training.vault.gates import fit_gates
from rigside_models import modelfile
from rigside_models.binary_predictors import BinarySvm
from rigside_models.classifier import mean_and_scale
from rigside_models.elm import ElmClassifier, EvolvedElmClassifier, RegularisedElmClassifier
from rigside_models.predictors import Floats

DEFAULT = "gates"
_MACHINES = {"elm": ElmClassifier, "relm": RegularisedElmClassifier, "de-relm": EvolvedElmClassifier}
METHODS = ("svm", *_MACHINES, DEFAULT)

_FOLDS, _FEWEST_OF_EACH, _MOST = 5, 4, 5000
_PAPER_SPLITS, _PAPER_TESTED = 10, 0.25
_SVM_GRID = {"C": [1, 10, 100, 1000], "gamma": [0.002, 0.008, 0.03, 0.12]}

Split = tuple[NDArray[np.intp], NDArray[np.intp]]


class Trained(NamedTuple):
    content: bytes
    accuracy: float
    """With each attempt judged by a fit that left it out."""


def fit(attempts: Sequence[Attempt], method: str, seed: int = 0) -> Classifier:
    inputs = list(MARGINS if method == DEFAULT else FEATURES)
    values = np.array([itemgetter(*inputs)(each.measures) for each in attempts])
    cleared = _cleared(attempts)
    if method == DEFAULT:
        return Classifier(Details(inputs, None), fit_gates(values, cleared))
    fillers = np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0).clip(1)
    samples = np.where(np.isnan(values), fillers, values).astype(np.float32)
    if method == "svm":
        return Classifier(Details(inputs, fillers.tolist()), _tuned_svm(samples, cleared))
    machine = _MACHINES[method](random_state=seed).fit(samples, cleared)
    return Classifier(Details(inputs, fillers.tolist()), machine.predictor_)


def right(classifier: Classifier, attempts: Iterable[Attempt]) -> list[bool]:
    return [(classifier.chance(each.measures) > 0.5) == each.cleared for each in attempts]


def held_out(attempts: Sequence[Attempt], method: str, splits: Iterable[Split]) -> list[bool]:
    """Whether each tested attempt of each split was judged rightly."""
    return [
        is_right
        for seed, (taught, tested) in enumerate(splits)
        for is_right in right(
            fit([attempts[each] for each in taught], method, seed), (attempts[each] for each in tested)
        )
    ]


def paper_splits(attempts: Sequence[Attempt]) -> list[Split]:
    """Three to one, such as 150 to 50, ten times."""
    splitter = StratifiedShuffleSplit(_PAPER_SPLITS, test_size=_PAPER_TESTED, random_state=0)
    return list(splitter.split(attempts, _checked(attempts)))


def train(
    attempts: Sequence[Attempt], name: str, method: str, trained_on: str, *, advising: bool = True
) -> Trained:
    cleared = _checked(attempts)
    accuracy = float(np.mean(held_out(attempts, method, _folds(cleared).split(cleared, cleared))))
    classifier = fit(attempts, method)
    classifier.details.cleared = _cleared_by_athlete(attempts) if advising else {}
    scores = {"attempts": len(attempts), "cleared": int(cleared.sum()), "accuracy": accuracy}
    about = modelfile.About(
        "vault", name, method, trained_on, scores, msgspec.to_builtins(classifier.details)
    )
    samples = np.array([classifier.sample(each.measures) for each in attempts[:8]])
    return Trained(modelfile.dumps(about, {"verdict": (classifier.predictor, samples)}), accuracy)


def _cleared(attempts: Sequence[Attempt]) -> NDArray[np.bool_]:
    return np.array([each.cleared for each in attempts], bool)


def _checked(attempts: Sequence[Attempt]) -> NDArray[np.bool_]:
    cleared = _cleared(attempts)
    if min(cleared.sum(), (~cleared).sum()) < _FEWEST_OF_EACH:
        raise InputError(
            f"fitting takes {_FEWEST_OF_EACH} cleared and {_FEWEST_OF_EACH} failed attempts at least, and"
            f" there are {cleared.sum()} and {(~cleared).sum()}"
        )
    if len(attempts) > _MOST:
        raise InputError(f"fitting takes {_MOST} attempts at most, and there are {len(attempts)}")
    return cleared


def _folds(cleared: NDArray[np.bool_]) -> Any:
    return StratifiedKFold(min(_FOLDS, cleared.sum(), (~cleared).sum()), shuffle=True, random_state=0)


def _tuned_svm(samples: Floats, cleared: NDArray[np.bool_]) -> BinarySvm:
    mean, scale = mean_and_scale(samples)
    standard = (samples - mean) / scale
    svm = GridSearchCV(SVC(), _SVM_GRID, cv=_folds(cleared)).fit(standard, cleared).best_estimator_
    decisions = cross_val_predict(svm, standard, cleared, cv=_folds(cleared), method="decision_function")
    # With no intercept, the odds are even just where the SVM changes its mind.
    slope = max(LogisticRegression(fit_intercept=False).fit(decisions[:, None], cleared).coef_.item(), 0.1)
    root = svm.gamma**0.5
    return BinarySvm(
        mean, scale / root, svm.support_vectors_ * root, slope * svm.dual_coef_[0], slope * svm.intercept_
    )


def _cleared_by_athlete(attempts: Sequence[Attempt]) -> dict[str, list[Measures]]:
    """A judge knows only the subject, so that names an athlete too where no other has used it."""
    athletes: dict[str, set[str]] = defaultdict(set)
    for each in attempts:
        athletes[plain_name(each.vault.subject or "")].add(plain_name(each.athlete))
    cleared: dict[str, list[Measures]] = defaultdict(list)
    for each in attempts:
        subject = plain_name(each.vault.subject or "")
        names = {plain_name(each.athlete), *([subject] if subject and len(athletes[subject]) == 1 else [])}
        for name in sorted(names) if each.cleared else ():
            measures = each.measures
            cleared[name].append({key: measures[key] for key in ADVISED if np.isfinite(measures[key])})
    return {name: measures[-MOST_REMEMBERED:] for name, measures in cleared.items()}
