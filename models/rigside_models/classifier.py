"""What the classifiers share: scikit-learn's conventions around a `Predictor`."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from rigside_models.predictors import Chances, Counts, Floats, Predictor


class ArrayClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Fits `predictor_`, and predicts with nothing else, so a saved model answers as the estimator did."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        samples, labels = validate_data(self, X, y, dtype=np.float32, order="C")
        check_classification_targets(labels)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("needs samples of two classes or more, but got 1 class")
        self.predictor_ = self._fit(samples, classes)
        return self

    def predict_proba(self, X: ArrayLike) -> Chances:
        check_is_fitted(self)
        samples = validate_data(self, X, dtype=np.float32, order="C", reset=False, force_writeable=True)
        return np.array([self.predictor_.probabilities(sample) for sample in samples])

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _fit(self, samples: Floats, classes: Counts) -> Predictor:
        raise NotImplementedError


def mean_and_scale(samples: Floats) -> tuple[Floats, Floats]:
    spread = samples.std(axis=0, dtype=np.float64)
    return samples.mean(axis=0, dtype=np.float64), np.where(spread > 1e-5, spread, 1.0)
