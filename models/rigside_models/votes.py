"""Chen and Zeng's one-against-one SVM, with votes weighted by distance to each class's own examples."""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

from rigside_models.classifier import ArrayClassifier, mean_and_scale
from rigside_models.predictors import Counts, Floats
from rigside_models.votes_predictor import WeightedVotes


class WeightedVoteSVC(ArrayClassifier):
    """`gamma` is per feature, on standardised features.

    With `part_width`, the features come in parts of that width whose last value is the part's size, and the
    class labelled n owns the nth part. Without it, every class is compared on all the features, unscaled.

    The paper's formula is lost. Here each pair shares one vote in the ratio p(i,j) d(j)^power to
    p(j,i) d(i)^power. Distances grow with a part's size, so at full power the quiet parts win.
    """

    def __init__(
        self,
        C: float = 10,
        gamma: float = 1,
        neighbours: int = 5,
        part_width: int | None = None,
        rescale: bool = True,
        power: float = 0.25,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.neighbours = neighbours
        self.part_width = part_width
        self.rescale = rescale
        self.power = power

    def _fit(self, samples: Floats, classes: Counts) -> WeightedVotes:
        mean, scale = mean_and_scale(samples)
        scale = scale / np.sqrt(self.gamma / samples.shape[1])
        standard = (samples - mean) / scale
        self.svc_ = self._machine().fit(standard, classes)
        sign = -1 if len(self.classes_) == 2 else 1  # scikit-learn turns LibSVM's signs round for two classes

        width = self.part_width or samples.shape[1]
        parts = (
            (self.classes_.astype(int) - 1) * width if self.part_width else np.zeros(len(self.classes_), int)
        )
        examples = [samples[classes == index, start : start + width] for index, start in enumerate(parts)]
        return WeightedVotes(
            mean,
            scale,
            support=self.svc_.support_vectors_.T,
            starts=np.cumsum([0, *self.svc_.n_support_]),
            dual=sign * self.svc_.dual_coef_,
            intercepts=sign * self.svc_.intercept_,
            sigmoids=_fit_sigmoids(sign * self._held_out_decisions(standard, classes), classes),
            examples=np.vstack(examples).T,
            example_starts=np.cumsum([0, *map(len, examples)]),
            parts=parts,
            options=np.array([self.neighbours, bool(self.part_width and self.rescale), self.power]),
        )

    def predict_variants(self, sample: Floats) -> dict[str, Any]:
        """One sample's class by each of the three ways that the paper compares."""
        predictor = self.predictor_
        assert isinstance(predictor, WeightedVotes)
        neighbours, _, power = predictor.options
        answers = {"libsvm": self.svc_.predict([(sample - predictor.mean) / predictor.scale])[0]}
        for name, rescale in ("weighted", False), ("weighted_rescaled", True):
            variant = replace(predictor, options=np.array([neighbours, rescale, power]))
            answers[name] = variant.probabilities(np.array(sample, np.float32)).argmax()
        return {name: self.classes_[index] for name, index in answers.items()}

    def _machine(self) -> SVC:
        return SVC(C=self.C, gamma=1, decision_function_shape="ovo")

    def _held_out_decisions(self, standard: Floats, classes: Counts) -> NDArray[Any]:
        decisions = self.svc_.decision_function(standard)
        if (folds := min(3, np.bincount(classes).min())) > 1:
            for fitted, held in StratifiedKFold(folds).split(standard, classes):
                decisions[held] = (
                    self._machine().fit(standard[fitted], classes[fitted]).decision_function(standard[held])
                )
        return np.asarray(decisions).reshape(len(classes), -1)


def _fit_sigmoids(decisions: NDArray[Any], classes: Counts) -> NDArray[Any]:
    """Platt's slope and offset for each pair, by Newton's method on his softened targets."""
    sigmoids = []
    for pair, (i, j) in enumerate(combinations(range(classes.max() + 1), 2)):
        chosen = (classes == i) | (classes == j)
        first = classes[chosen] == i
        targets = np.where(first, (first.sum() + 1) / (first.sum() + 2), 1 / ((~first).sum() + 2))
        inputs = np.column_stack([decisions[chosen, pair], np.ones(len(first))])
        line = np.zeros(2)
        for _ in range(10):
            chances = expit(inputs @ line)
            curvature = inputs.T @ (inputs * (chances * (1 - chances))[:, None]) + 1e-3 * np.eye(2)
            line -= np.linalg.solve(curvature, inputs.T @ (chances - targets))
        sigmoids.append(line)
    return np.array(sigmoids)
