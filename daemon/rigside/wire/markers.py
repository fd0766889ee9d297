"""Named marker positions, whatever stream or file they came from."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.float64]
Points = NDArray[np.float64]
"""The last axis is x, y and z in metres. A marker that was not measured is NaN."""


class MarkerFrame(NamedTuple):
    time_s: float
    names: tuple[str, ...]
    """`Subject:Marker` where there is a subject. One tuple serves all frames until the names change."""
    positions: Points
    """[marker, axis], in the source's own axes."""
    unverified: bool = False
    """The source gave no way to tell a measured position from one that its model filled in."""
