"""A fitted FCM-SVM as named arrays. Nothing here imports scikit-learn."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from rigside_models.predictors import Chances, Floats, Predictor


def memberships(points: NDArray[Any], centres: NDArray[Any], fuzziness: float) -> Chances:
    """[point, cluster]; each row sums to 1."""
    squares = ((points[:, None].astype(float) - centres) ** 2).sum(axis=2) + 1e-12
    nearness = (squares.min(axis=1, keepdims=True) / squares) ** (1 / (fuzziness - 1))
    return np.asarray(nearness / nearness.sum(axis=1, keepdims=True))


@dataclass
class ClusteredMachines(Predictor):
    """For each cluster and class, an SVM that tells that class from the rest.

    `options` holds the fuzziness, whether the clusters' answers are blended, and the degree of a
    polynomial kernel, which is 0 for the RBF kernel. The kernel's width is folded into `scale`.
    """

    mean: Floats
    scale: Floats
    centres: Floats
    support: Floats
    dual: Floats
    intercepts: Floats
    options: Floats
    shapes: ClassVar = {
        "mean": "f",
        "scale": "f",
        "centres": "kf",
        "support": "sf",
        "dual": "kcs",
        "intercepts": "kc",
        "options": "3",
    }

    def _adds_up(self) -> bool:
        return bool(self.lengths["3"] == 3 and self.options[0] > 1 and self.scale.all())

    @staticmethod
    def _predict(features: Floats, *arrays: Any) -> Chances:
        mean, scale, centres, support, dual, intercepts, options = arrays
        fuzziness, blend, degree = options.tolist()
        point = (features.astype(float) - mean) / scale
        kernel = (support @ point + 1) ** degree if degree else np.exp(-((support - point) ** 2).sum(axis=1))
        decisions, shares = dual @ kernel + intercepts, memberships(point[None], centres, fuzziness)[0]
        scores = shares @ decisions if blend else decisions[shares.argmax()]
        odds = np.exp(scores - scores.max())
        return np.asarray(odds / odds.sum())
