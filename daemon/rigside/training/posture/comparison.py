"""The paper's comparison: one network, trained from a plain, a genetic and a chaotic start."""

from functools import partial
from statistics import fmean

from rigside.training.posture import fitting, methods
from rigside.training.posture.examples import FOLDS, Examples
from rigside.training.posture.scoring import score
from rigside_models.genetic import GeneticNetworkClassifier, Start


def trial(examples: Examples, start: Start, seed: int) -> dict[str, float]:
    """Each seed holds out the next fold that there is."""
    folds = sorted(set(examples.folds()[0].tolist()) & set(range(FOLDS)))
    taught, tested = examples.split(folds[seed % len(folds)])
    network = GeneticNetworkClassifier(start=start, random_state=seed)
    scores = score(fitting.fit(taught, partial(methods.paper, network=network)), tested)
    return {
        "accuracy": scores["accuracy"] or 0.0,
        "closed_set_accuracy": scores["closed_set_accuracy"] or 0.0,
        "first_error": network.first_error_,
        "last_error": network.error_,
        "epochs": network.n_iter_,
    }


def means(trials: list[dict[str, float]]) -> dict[str, float]:
    return {key: fmean(each[key] for each in trials) for key in trials[0]}
