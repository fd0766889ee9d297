"""A bell curve in many dimensions for each class, and how far out on each a sample lies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numba import njit

from rigside_models.predictors import Chances, Floats, Predictor, dot


@njit(cache=True, fastmath=True)
def _distances(features: Floats, means: Floats, whiteners: Floats) -> Chances:
    distances, offset = np.zeros(len(means)), np.empty(len(features), np.float32)
    for bell in range(len(means)):
        for index in range(len(offset)):
            offset[index] = features[index] - means[bell, index]
        for axis in range(len(offset)):
            distances[bell] += dot(whiteners[bell, axis], offset) ** 2 / len(offset)
    return distances


@dataclass
class Bells(Predictor):
    """Answers with squared Mahalanobis distances per feature, which are about 1 for a class's own samples."""

    means: Floats
    whiteners: Floats
    shapes: ClassVar = {"means": "cf", "whiteners": "cff"}
    _predict = staticmethod(_distances)

    @classmethod
    def around(cls, classes: Sequence[Floats], least_variance: float, shrinkage: float) -> Self:
        """Each variance is raised by the least one, and by this share of the class's mean variance."""
        whiteners = []
        for samples in classes:
            variances, axes = np.linalg.eigh(np.cov(samples.T, bias=True))
            whiteners.append((axes / np.sqrt(variances + least_variance + shrinkage * variances.mean())).T)
        return cls(np.array([samples.mean(axis=0) for samples in classes]), np.array(whiteners))

    def log_heights(self) -> Chances:
        return np.asarray(np.linalg.slogdet(self.whiteners.astype(float))[1])
