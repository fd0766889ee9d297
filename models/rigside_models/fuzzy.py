"""Zhang's FCM-SVM: fuzzy C-means splits the samples, and each cluster gets its own SVM."""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import kmeans_plusplus
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from rigside_models.classifier import ArrayClassifier, mean_and_scale
from rigside_models.fuzzy_predictor import ClusteredMachines, memberships
from rigside_models.predictors import Counts, Floats

_TOLERANCE = 1e-5
_MOST_ROUNDS = 300


def fuzzy_c_means(points: NDArray[Any], clusters: int, fuzziness: float, seed: int) -> NDArray[np.float64]:
    """The centres."""
    centres, _ = kmeans_plusplus(points, clusters, random_state=seed)
    shares = memberships(points, centres, fuzziness)
    for _ in range(_MOST_ROUNDS):
        weights = shares**fuzziness
        centres = weights.T @ points / weights.sum(axis=0)[:, None]
        before, shares = shares, memberships(points, centres, fuzziness)
        if np.abs(shares - before).max() < _TOLERANCE:
            break
    return np.asarray(centres)


class FuzzyClusterSVC(ArrayClassifier):
    """With `combine="blend"` a sample's memberships weigh the SVMs; with `"nearest"` one cluster decides.

    `sigma` is the RBF kernel's width on standardised features. With a `degree`, the kernel is a polynomial
    instead. The probabilities are a softmax of decision values: they rank samples, but are not calibrated.
    """

    def __init__(
        self,
        clusters: int = 2,
        combine: str = "blend",
        fuzziness: float = 2.0,
        C: float = 100.0,
        sigma: float = 4.0,
        degree: int = 0,
        class_weight: str | None = None,
        random_state: int = 0,
    ) -> None:
        self.clusters = clusters
        self.combine = combine
        self.fuzziness = fuzziness
        self.C = C
        self.sigma = sigma
        self.degree = degree
        self.class_weight = class_weight
        self.random_state = random_state

    def _fit(self, samples: Floats, classes: Counts) -> ClusteredMachines:
        if self.combine not in ("blend", "nearest"):
            raise ValueError(f"combine must be 'blend' or 'nearest', not {self.combine!r}")
        if self.clusters < 1 or self.fuzziness <= 1 or self.sigma <= 0 or self.degree < 0:
            raise ValueError("needs clusters >= 1, fuzziness > 1, sigma > 0 and degree >= 0")
        mean, scale = mean_and_scale(samples)
        scale = scale * np.sqrt(samples.shape[1] if self.degree else 2 * self.sigma**2)
        points = (samples - mean) / scale
        centres = fuzzy_c_means(points, min(self.clusters, len(points)), self.fuzziness, self.random_state)
        nearest = memberships(points, centres, self.fuzziness).argmax(axis=1)
        weights = compute_sample_weight(self.class_weight, self.classes_[classes])

        dual = np.zeros((len(centres), len(self.classes_), len(points)))
        intercepts = np.zeros(dual.shape[:2])
        for cluster, index in product(*map(range, intercepts.shape)):
            members = np.flatnonzero(nearest == cluster)
            own = classes[members] == index
            if own.all() or not own.any():
                intercepts[cluster, index] = 1 if own.any() else -1
                continue
            kernel = "poly" if self.degree else "rbf"
            machine = SVC(C=self.C, kernel=kernel, degree=self.degree, gamma=1, coef0=1)
            machine.fit(points[members], own, weights[members])
            dual[cluster, index, members[machine.support_]] = machine.dual_coef_[0]
            intercepts[cluster, index] = machine.intercept_[0]
        used = np.flatnonzero(dual.any(axis=(0, 1))) if dual.any() else [0]
        options = np.array([self.fuzziness, self.combine == "blend", self.degree])
        arrays: list[Any] = [centres, points[used], dual[..., used], intercepts, options]
        return ClusteredMachines(mean, scale, *arrays)
