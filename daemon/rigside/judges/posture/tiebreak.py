"""The network has learnt to overlook small differences, which may be all that parts two postures.

Bell curves and a forest, fitted to the examples just as they were recorded, see those. They have a say only
about a pose that is like the examples, and never enough to overrule a network that is sure.
"""

import numpy as np
from numba import njit

from rigside.judges.posture.features import BUILD, FEATURES
from rigside_models.bells import Bells
from rigside_models.forest import Forest
from rigside_models.predictors import Chances, Floats, Predictor

_WIDTH = BUILD.stop - BUILD.start
_FAMILIAR = 15.0
_TAILS = 50  # the bell curves' degrees of freedom
_BELLS_SAY, _FOREST_SAY, _DOUBTFUL_VOTES = 0.4, 5.0, 0.03
_MOST_LOG_ODDS = 6.0


class Tiebreak:
    def __init__(self, bells: Predictor | None, forest: Predictor | None, postures: int) -> None:
        if not (
            isinstance(bells, Bells)
            and isinstance(forest, Forest)
            and bells.lengths == {"c": postures, "f": _WIDTH}
            and forest.sizes.tolist() == [FEATURES, postures]
        ):
            raise ValueError("its bell curves or its forest do not fit its postures")
        self._bells, self._forest, self._heights = bells, forest, bells.log_heights()

    def weights(self, features: Floats) -> Chances:
        """What to multiply each posture's chance by."""
        return _weights(self._bells.answers(features[BUILD]), self._heights, self._forest.answers(features))


@njit(cache=True)
def _weights(distances: Chances, heights: Chances, votes: Chances) -> Chances:
    scores, best = np.empty(len(votes)), 0
    for posture in range(len(votes)):
        density = heights[posture] - (_TAILS + _WIDTH) / 2 * np.log1p(distances[posture] * _WIDTH / _TAILS)
        scores[posture] = _BELLS_SAY * density + _FOREST_SAY * np.log(votes[posture] + _DOUBTFUL_VOTES)
        if scores[posture] > scores[best]:
            best = posture
    highest, most = scores[best], _MOST_LOG_ODDS if distances[best] < _FAMILIAR else 0.0
    for posture in range(len(votes)):
        scores[posture] = np.exp(max(scores[posture] - highest, -most))
    return scores
