"""A posture's templates: the centres of the clusters of its poses."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from rigside.judges.posture.features import LONGEST, Poses, completed, directions
from rigside.judges.posture.model import MOST_TEMPLATES

_POSES_EACH = 6


def templates_of(poses: Poses) -> Poses:
    """A pose that is like no other is likelier a glitch than a way to do it, and makes none."""
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):  # of frames that repeat
        count = min(MOST_TEMPLATES, len(poses) // _POSES_EACH + 1)
        clusters = KMeans(count, n_init=1, random_state=0).fit_predict(directions(poses))
    members = np.eye(count)[clusters].T
    members = members[members.sum(axis=1) >= min(2, len(poses))]
    seen = members @ ~np.isnan(poses)
    centres = completed(np.where(seen, members @ np.nan_to_num(poses) / seen.clip(1), np.nan))
    return centres.view(np.float32).clip(-LONGEST, LONGEST).view(np.complex64)
